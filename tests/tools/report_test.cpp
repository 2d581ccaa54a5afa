#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/support/browser.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kMarkupName = "=</script><img src=x onerror=alert(1)>|[a](b)\x1b[31m";

class ReportCommandTest : public testing::Test {
 protected:
  // The first workload wastes most, and the last least.
  void Record(int workloads) const {
    HistoryBuilder builder(database);
    for (int index = 0; index < workloads; ++index) {
      const std::string name = index == 0 ? kMarkupName : fmt::format("w{}", index);
      builder.Start(name, {{"team", name}}).limits.memory_bytes =
          Limit::Own(static_cast<double>((workloads - index) * kGiB));
    }
    builder.TickFor(15 * kMinuteMs, 5 * kMinuteMs);
  }

  [[nodiscard]] Finished Report(std::vector<std::string> words) const {
    words.insert(words.begin(), {"report", "--db", database});
    return RunProcess(Headroom(words));
  }

  TempDir folder;
  std::string database = folder / "a.db";
};

TEST_F(ReportCommandTest, OpensWithFindingsAndKeepsNamesAsTextInEveryFormat) {
  Record(2);
  const std::string table = Report({"--by", "team"}).out;
  EXPECT_THAT(table, HasSubstr("== Findings\n- <1% of the 30d window was recorded"));
  EXPECT_THAT(table, HasSubstr("93% of the allocated memory"));
  EXPECT_THAT(table, Not(HasSubstr("\x1b")));
  EXPECT_THAT(Report({"--format", "markdown"}).out,
              HasSubstr(R"(| =\</script\>\<img src=x onerror=alert(1)\>\|\[a\](b)\\x1b\[31m |)"));
  EXPECT_THAT(Report({"--format", "csv"}).out, HasSubstr("\n'=</script>"));
  EXPECT_THAT(Report({"--format", "html", "--by", "team"}).out, Not(HasSubstr("<img")));
  EXPECT_EQ(HeadroomJson({"report", "--db", database})["workloads"][0]["workload"], kMarkupName);
}

TEST_F(ReportCommandTest, TellsTheFormatFromTheFilesEnding) {
  Record(1);
  for (const auto& [name, start] :
       {std::pair("r.HTML", "<!doctype"), std::pair("r.md", "# Capacity"),
        std::pair("r.csv", "workload,"), std::pair("r.json", "{"),
        std::pair("r.txt", "Capacity")}) {
    EXPECT_EQ(Report({"-o", folder / name}).out, "");
    EXPECT_THAT(ReadFile(folder / name), testing::StartsWith(start));
  }
  EXPECT_EQ(Report({"-o", folder / "none/r.html"}).status, 1);
  EXPECT_EQ(Report({"--format", "pdf"}).status, 2);
}

TEST_F(ReportCommandTest, NeverOverwritesADatabase) {
  Record(1);
  const std::string before = ReadFile(database);
  std::filesystem::create_symlink(database, folder / "link.html");
  for (const std::string& file : {database, database + "-wal", folder / "link.html"}) {
    EXPECT_THAT(Report({"-o", file}).err, HasSubstr("belongs to a database"));
  }
  EXPECT_EQ(ReadFile(database), before);
}

TEST_F(ReportCommandTest, SaysSoWhenTheWindowIsEmpty) {
  Record(1);
  for (const char* format : {"table", "html", "json"}) {
    EXPECT_THAT(Report({"--at", "2020-01-01", "--format", format}).out,
                HasSubstr("No container has a sample in this window"));
  }
}

TEST_F(ReportCommandTest, AnImportRunsOutOfTheGivenNodeAndNotOfItsOwnAllocation) {
  std::string csv = "time,name,memory_bytes,memory_limit_bytes\n";
  for (int64_t hour = 1; hour <= 720; ++hour) {
    const int64_t unix_s = (kTestEpochMs / 1000) + (hour * 3600);
    csv += fmt::format("{0},app,{1}Mi,800Mi\n{0},free,4Mi,\n", unix_s, hour);
  }
  folder.Write("trace.csv", csv);
  ASSERT_EQ(RunProcess(Headroom({"import", "--db", database, folder / "trace.csv"})).status, 0);
  EXPECT_EQ(HeadroomJson({"report", "--db", database})["forecasts"]["memory_use"]["runs_out"],
            nullptr);
  EXPECT_THAT(Report({"--format", "markdown"}).out, HasSubstr("give --node-memory"));
  const Json report = HeadroomJson({"report", "--db", database, "--node-memory", "2Gi"});
  EXPECT_EQ(report["total"]["capacity_memory_bytes"], 2 * kGiB);
  EXPECT_EQ(report["total"]["used_core_hours"], nullptr);
  EXPECT_THAT(report["forecasts"]["memory_use"]["runs_out"].get<std::string>(),
              testing::StartsWith("2026-05-24"));
  EXPECT_EQ(report["packing"]["advised"]["nodes"], 1);
}

TEST_F(ReportCommandTest, EachGroupHasTheCostOfItsAllocationItsUseAndItsWaste) {
  {
    HistoryBuilder builder(database);
    HistoryBuilder::Run& sized = builder.Start("sized", {{"team", "a"}});
    sized.limits.requests = {4 * kGiB, 2};
    sized.values[Metric::kMemory] = kGiB;
    builder.Start("free", {{"team", "b"}}).values[Metric::kMemory] = 2 * kGiB;
    builder.TickFor(10 * kHourMs, kHourMs);
  }
  const auto priced = [&](const std::string& command, const std::string& format) {
    return RunProcess(
               Headroom({command, "--db", database, "--window=1d", "--by=team", "--filter=team=?",
                         "--price-gib-hour=0.5", "--price-core-hour=2", "--format", format}))
        .out;
  };
  for (const char* command : {"report", "allocations"}) {
    const Json answer = Json::parse(priced(command, "json"));
    const Json& sized = answer["groups"][0];
    EXPECT_EQ(Json({sized["allocated_cost"], sized["used_cost"], sized["wasted_cost"]}),
              Json({60, 15, 45}));
    EXPECT_EQ(answer["groups"][1]["used_cost"], 20);
    EXPECT_EQ(answer["total"]["used_cost"], 35);
    EXPECT_THAT(priced(command, "table"), HasSubstr("0.5 for a GiB-hour and 2 for a core-hour"));
  }
  const std::string page = priced("report", "markdown");
  EXPECT_THAT(page, testing::StartsWith("# Capacity report for team=?"));
  EXPECT_THAT(page, HasSubstr("75% of the allocated memory went unused (30 of 40 GiB-hours)"));
  EXPECT_THAT(
      page,
      HasSubstr(
          "| Workload | team | Peak | Advised limit | Request today | Advised request | Holds |"));
  EXPECT_THAT(page, HasSubstr("| sized | a | 1Gi | 1.15Gi | 4Gi | 1Gi | 1d6h |"));
}

TEST_F(ReportCommandTest, AFailedBacktestIsMarkedWhereverTheAdviceIsShown) {
  {
    HistoryBuilder builder(database);
    HistoryBuilder::Run& run =
        builder.Start("jumpy", {{"namespace", "n"}, {"pod", "jumpy"}, {"container", "c"}});
    builder.TickFor(8 * kDayMs, 6 * kHourMs);
    run.values[Metric::kMemory] = 4 * kGiB;
    builder.TickFor(kDayMs, 6 * kHourMs);
  }
  for (const char* format :
       {"table", "json", "csv", "kubectl", "kubernetes", "docker", "systemd", "sbatch"}) {
    EXPECT_THAT(
        ReplaceAll(RunProcess(Headroom({"advise", "--db", database, "--format", format})).out,
                   "\n  ", " "),
        HasSubstr("its backtest failed"))
        << format;
  }
  for (const char* format : {"table", "markdown", "html", "json", "csv"}) {
    EXPECT_THAT(Report({"--format", format}).out, HasSubstr("backtest failed")) << format;
  }
  EXPECT_THAT(Report({}).out, HasSubstr("Gi!"));
}

// GWA-T-12, by Bitbrains IT Services, from TU Delft's Grid Workloads Archive.
TEST_F(ReportCommandTest, NoBitbrainsMachineIsAdvisedBelowItsPeakAndTheMonthGetsNoDate) {
  const std::string archive = OutsideTestData("bitbrains/rnd-2013-8.tar.xz");
  if (archive.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA lacks the Bitbrains trace";
  ASSERT_EQ(RunProcess({"tar", "-xf", archive, "-C", folder.path()}).status, 0);
  ASSERT_EQ(
      RunProcess(Headroom({"import", "--from", "gwa", "--db", database, folder / "2013-8"})).status,
      0);
  const Json report =
      HeadroomJson({"report", "--db", database, "--node-memory=256Gi", "--node-vcores=128"});
  int advised = 0;
  for (const Json& row : report["workloads"]) {
    if (row["advised_memory_limit_bytes"].is_null()) continue;
    ++advised;
    EXPECT_GE(row["advised_memory_limit_bytes"], row["max_memory_bytes"]) << row["workload"];
  }
  EXPECT_EQ(advised, 58) << "two have rows far above their own memory";
  for (const Json& forecast : report["forecasts"]) EXPECT_EQ(forecast["runs_out"], nullptr);
}

TEST_F(ReportCommandTest, WasteOfABitbrainsMachineMatchesItsCsvFile) {
  const std::string archive = OutsideTestData("bitbrains/rnd-2013-8.tar.xz");
  if (archive.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA lacks the Bitbrains trace";
  const std::string file = "2013-8/109.csv";
  ASSERT_EQ(RunProcess({"tar", "-xf", archive, "-C", folder.path(), "--occurrence", file}).status,
            0);
  ASSERT_EQ(
      RunProcess(Headroom({"import", "--from", "gwa", "--db", database, folder / file})).status, 0);
  double wasted_gib_hours = 0;
  double max_bytes = 0;
  const std::string text = ReadFile(folder / file);
  std::string_view rest = text;
  TakeUntil(rest, '\n');
  while (!rest.empty()) {
    std::string_view line = TakeUntil(rest, '\n');
    std::array<double, 7> fields{};
    for (double& field : fields) field = std::stod(std::string(TakeUntil(line, ';')));
    wasted_gib_hours += (fields[5] - fields[6]) * kKiB / kGiB / 12;
    max_bytes = std::max(max_bytes, fields[6] * kKiB);
  }
  const Json row = HeadroomJson({"report", "--db", database, "--window", "31d"})["workloads"][0];
  // The sum above takes each row as five minutes, which some are not.
  EXPECT_NEAR(row["wasted_gib_hours"].get<double>(), wasted_gib_hours, wasted_gib_hours * 0.005);
  EXPECT_NEAR(row["max_memory_bytes"].get<double>(), max_bytes, 1);
}

TEST_F(ReportCommandTest, ThePageDrawsSortsFindsAndPlotsInChromium) {
  if (!HasProgram("chromium")) GTEST_SKIP() << "chromium is not on PATH";
  Record(2000);
  ASSERT_EQ(Report({"--by", "team", "-o", folder / "page.html"}).status, 0);
  Browser browser;
  browser.Open("file://" + folder / "page.html");
  const Json seen = browser.Run(R"(
    await new Promise((resolve) => setTimeout(resolve, 100));
    const listing = document.querySelector(".detail").parentElement;
    const body = listing.querySelector(".scroll tbody");
    const plotted = () => listing.querySelector("h3").textContent;
    const seen = {faults, first: plotted(), rows: body.rows.length, images: document.images.length};
    const limit = [...listing.querySelectorAll("th button")].find((b) => b.textContent === "Limit today");
    limit.click();
    limit.click();
    seen.least = body.rows[0].cells[0].textContent;
    const search = listing.querySelector("input");
    search.value = "w1234";
    search.dispatchEvent(new Event("input"));
    seen.painted = [...document.querySelectorAll("canvas")].filter((canvas) => canvas
        .getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)).length;
    body.querySelector("a").click();
    await until(() => plotted() === "w1234");
    return {...seen, chosen: plotted(), charts: document.querySelectorAll("canvas").length,
            loaded: performance.getEntriesByType("resource").length};)");
  EXPECT_EQ(seen, (Json{{"faults", Json::array()},
                        {"first", Printable(kMarkupName)},
                        {"rows", 25},
                        {"images", 0},
                        {"least", "w1999"},
                        {"painted", 4},
                        {"chosen", "w1234"},
                        {"charts", 4},
                        {"loaded", 0}}));
}

}  // namespace
}  // namespace headroom
