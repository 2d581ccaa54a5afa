// The comparison in docs/advice.md, on the trace that Bitbrains IT Services gave to TU Delft's Grid
// Workloads Archive. The program advises; the weeks that follow are read from the CSV files.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

constexpr int64_t kBitbrainsStartS = 1'375'308'000;  // 1 August 2013, 00:00 in Amsterdam.
constexpr int64_t kBitbrainsWeekS = int64_t{7} * 24 * 3600;
constexpr std::array<int64_t, 2> kFittedUpToWeek{2, 3};

struct MachineWeek {
  double memory_max_bytes = 0;
  std::vector<double> cpu_cores;
};
using MachineWeeks = std::map<int64_t, MachineWeek>;

MachineWeeks ReadMachineWeeks(const std::filesystem::path& file) {
  MachineWeeks weeks;
  std::ifstream lines(file);
  std::string line;
  std::getline(lines, line);
  while (std::getline(lines, line)) {
    char* cursor = nullptr;
    const int64_t week =
        (std::strtoll(line.c_str(), &cursor, 10) - kBitbrainsStartS - 1) / kBitbrainsWeekS;
    if (week < kFittedUpToWeek.front() || week > kFittedUpToWeek.back()) continue;
    std::array<double, 6> fields{};
    for (double& field : fields) field = std::strtod(cursor + 1, &cursor);
    const auto [cores, capacity_mhz, used_mhz, used_percent, capacity_kib, used_kib] = fields;
    if (capacity_kib == 0) continue;  // Switched off.
    MachineWeek& judged = weeks[week];
    judged.memory_max_bytes = std::max(judged.memory_max_bytes, used_kib * kKiB);
    judged.cpu_cores.push_back(cores * used_percent / 100);
  }
  return weeks;
}

struct PolicyScore {
  int weeks = 0;
  int exceeded_weeks = 0;
  double limits_gib = 0;
  double requests_cores = 0;
  int64_t samples = 0;
  int64_t samples_above = 0;

  void Judge(const Json& advice, const MachineWeek& week) {
    const double limit_bytes = advice["memory_limit_bytes"];
    const double request_cores = advice["cpu_request_cores"];
    ++weeks;
    exceeded_weeks += week.memory_max_bytes > limit_bytes ? 1 : 0;
    limits_gib += limit_bytes / kGiB;
    requests_cores += request_cores;
    samples += std::ssize(week.cpu_cores);
    for (const double cores : week.cpu_cores) samples_above += cores > request_cores ? 1 : 0;
  }
};

class AdviceOnBitbrains : public testing::Test {
 protected:
  void Import(const std::string& archive) {
    ASSERT_EQ(RunProcess({"tar", "-xf", archive, "-C", folder_.path()}).status, 0);
    std::vector<std::string> arguments{"import", "--from", "gwa", "--db", file_};
    for (const auto& entry : std::filesystem::directory_iterator(folder_ / "2013-8")) {
      arguments.push_back(entry.path());
      machines_[entry.path().stem()] = ReadMachineWeeks(entry.path());
    }
    const Finished imported = RunProcess(Headroom(arguments));
    ASSERT_EQ(imported.status, 0) << imported.err;
  }

  PolicyScore Score(const std::string& policy) {
    PolicyScore score;
    for (const int64_t week : kFittedUpToWeek) {
      const Json answer =
          HeadroomJson({"advise", "--db", file_, "--policy", policy, "--window", "14d", "--at",
                        std::to_string(kBitbrainsStartS + (week * kBitbrainsWeekS))});
      for (const Json& advice : answer["workloads"]) {
        const MachineWeeks& weeks = machines_.at(advice["workload"]);
        if (weeks.contains(week) && !advice["memory_limit_bytes"].is_null()) {
          score.Judge(advice, weeks.at(week));
        }
      }
    }
    fmt::print("{:9} {:.2f} GiB, exceeded in {} of {} weeks; {:.3f} cores, above it {:.2f}%\n",
               policy, score.limits_gib / score.weeks, score.exceeded_weeks, score.weeks,
               score.requests_cores / score.weeks,
               100 * static_cast<double>(score.samples_above) / static_cast<double>(score.samples));
    return score;
  }

  static void ExpectOursToWin(const PolicyScore& ours, const PolicyScore& krr,
                              const PolicyScore& vpa) {
    EXPECT_EQ(ours.weeks, krr.weeks);
    EXPECT_LE(ours.limits_gib, krr.limits_gib);
    EXPECT_LE(3 * ours.exceeded_weeks, 2 * krr.exceeded_weeks);
    EXPECT_LE(3 * ours.exceeded_weeks, 2 * vpa.exceeded_weeks);
    EXPECT_LE(ours.requests_cores, krr.requests_cores);
    EXPECT_LE(ours.samples_above, krr.samples_above);
  }

  TempDir folder_;
  std::string file_ = folder_ / "bitbrains.db";
  std::map<std::string, MachineWeeks> machines_;
};

TEST_F(AdviceOnBitbrains, OursBeatsBothPeersOnTheSixtyMachines) {
  const std::string archive = OutsideTestData("bitbrains/rnd-2013-8.tar.xz");
  if (archive.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA has no Bitbrains trace";
  ASSERT_NO_FATAL_FAILURE(Import(archive));
  const PolicyScore krr = Score("krr");
  const PolicyScore vpa = Score("vpa");
  // The peers' figures from a direct computation on the samples. VPA's differ a little, since its
  // days were counted back from the cut and ours are UTC days.
  EXPECT_EQ(krr.weeks, 120);
  EXPECT_NEAR(krr.limits_gib / 120, 5.16, 0.005);
  EXPECT_EQ(krr.exceeded_weeks, 9);
  EXPECT_NEAR(vpa.limits_gib / 120, 3.94, 0.05);
  EXPECT_NEAR(vpa.exceeded_weeks, 30, 2);
  ExpectOursToWin(Score("headroom"), krr, vpa);
}

TEST_F(AdviceOnBitbrains, OursBeatsBothPeersOnTheFurtherMachines) {
  const std::string archive = OutsideTestData("bitbrains/rnd-2013-8-more.tar.xz");
  if (archive.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA has no Bitbrains trace";
  ASSERT_NO_FATAL_FAILURE(Import(archive));
  const PolicyScore krr = Score("krr");
  EXPECT_GE(krr.weeks, 290);
  ExpectOursToWin(Score("headroom"), krr, Score("vpa"));
}

}  // namespace
}  // namespace headroom
