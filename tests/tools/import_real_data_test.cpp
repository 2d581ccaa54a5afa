#include <algorithm>
#include <fstream>
#include <numeric>

#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using ImportRealData = ImportFixture;

// Every row covers five minutes, so the plain statistics are the weighted ones.
void ExpectStatisticsOf(std::vector<double> values, const Json& statistics) {
  std::ranges::sort(values);
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  EXPECT_NEAR(statistics.at("mean").get<double>(), mean, mean * 1e-11);
  EXPECT_NEAR(statistics.at("max").get<double>(), values.back(), values.back() * 1e-14);
  for (const size_t percent : {50, 95, 99}) {
    const double exact = values[((values.size() * percent + 99) / 100) - 1];
    EXPECT_NEAR(statistics.at("p" + std::to_string(percent)).get<double>(), exact, exact / 100);
  }
}

// GWA-T-12, by Bitbrains IT Services, from TU Delft's Grid Workloads Archive.
TEST_F(ImportRealData, TheBitbrainsMonthEqualsADirectComputation) {
  const std::string archive = OutsideTestData("bitbrains/rnd-2013-8.tar.xz");
  if (archive.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA lacks the Bitbrains trace";
  ASSERT_EQ(RunProcess({"tar", "-xf", archive, "-C", dir_.path()}).status, 0);
  Import("a.db", {dir_ / "2013-8", "--from", "gwa"});
  const Json containers = StatusOf("a.db").at("containers");
  ASSERT_EQ(containers.size(), 60);
  for (const Json& container : containers) {
    SCOPED_TRACE(container.at("name").dump());
    std::ifstream file(dir_ / ("2013-8/" + container.at("name").get<std::string>() + ".csv"));
    std::vector<double> cores;
    std::vector<double> bytes;
    std::string line;
    for (std::getline(file, line); std::getline(file, line);) {
      std::array<double, 7> cells{};
      char* next = line.data();
      for (double& cell : cells) {
        cell = std::strtod(next, &next);
        ++next;
      }
      if (cells[1] == 0) continue;  // Switched off.
      cores.push_back(cells[1] * cells[4] / 100);
      bytes.push_back(cells[6] * 1024);
    }
    EXPECT_EQ(container.at("samples"), cores.size());
    ExpectStatisticsOf(cores, container.at("usage").at("cpu_cores"));
    ExpectStatisticsOf(bytes, container.at("usage").at("memory_bytes"));
  }
}

TEST_F(ImportRealData, MaternaHasDecimalCommasAndTheDayFirst) {
  const std::string input = OutsideTestData("bitbrains/materna-excerpt.csv");
  if (input.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA lacks the Materna excerpt";
  Import("a.db", {input, "--from", "gwa"});
  EXPECT_EQ(Sql("a.db", "SELECT count(*), min(time), cpu_cores FROM samples"),
            "24|2015-11-05 00:00:00|0.05");
}

TEST_F(ImportRealData, KruizeFilesLoadThroughColumnMappings) {
  for (const auto& [name, rows] : std::map<std::string, std::string>{
           {"cert-manager-openshift-routes_cpumem-overprovisioned", "1422"},
           {"eap-app_deploymentconfig_america", "1500"},
           {"tfb-qrh_deployment_tfb-tests", "1443"}}) {
    const std::string input = OutsideTestData("kruize/" + name + ".csv.xz");
    if (input.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA lacks the Kruize files";
    Import(name,
           {Saved(RunProcess({"xzcat", input}).out), "--column", "time=interval_end", "--column",
            "name=container_name", "--column", "cpu_cores=cpu_usage_container_avg", "--column",
            "memory_request_bytes=memory_request_container_avg"});
    EXPECT_EQ(Sql(name, "SELECT count(DISTINCT time) FROM samples WHERE interval_s < 1351"), rows);
  }
}

}  // namespace
}  // namespace headroom
