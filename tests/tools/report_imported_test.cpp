#include <fmt/core.h>

#include "schema/model/quantity.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;

// Imported rows keep to no common ticks, and say nothing of their nodes.
class ReportOfAnImport : public ImportFixture {
 protected:
  static constexpr int64_t kMidnightS = 1772323200;
  static constexpr int64_t kHourS = 3600;
  static constexpr int64_t kDayS = 24 * kHourS;

  void AddRow(int64_t at_s, const std::string& name, const std::string& node, int64_t interval_s,
              double used_gib, const std::string& more = ",") {
    rows += fmt::format("{},{},{},{},{},{},{}\n", kMidnightS + at_s, name, node, interval_s,
                        used_gib * kGiB, 64 * kGiB, more);
  }
  Json Answer(const std::string& command, const std::string& window) {
    Import("a.db", {Saved(rows)});
    return HeadroomJson({command, "--db", dir_ / "a.db", "--window", window});
  }
  std::string InWords(const std::string& window) {
    return RunProcess(Headroom({"report", "--db", dir_ / "a.db", "--window", window, "--format",
                                "markdown"}))
        .out;
  }
  static std::vector<double> UsedGib(const Json& report) {
    std::vector<double> amounts;
    for (const Json& step : report.at("series")) {
      amounts.push_back(step.at("memory_bytes").get<double>() / kGiB);
    }
    return amounts;
  }

  std::string rows =
      "time,name,node,interval_s,memory_bytes,memory_limit_bytes,container_id,oom_kills\n";
};

TEST_F(ReportOfAnImport, AContainerThatMovesToAnotherNodeCountsOnce) {
  for (int64_t at_s = 600; at_s <= 4 * kDayS; at_s += 600) {
    AddRow(at_s, "db", at_s <= (2 * kDayS) + 1800 ? "a" : "b", 600, 10);
  }
  const Json report = Answer("report", "4d");
  EXPECT_THAT(UsedGib(report), testing::Each(testing::DoubleEq(10)));
  EXPECT_EQ(report.at("coverage"), 1);
  EXPECT_EQ(report.at("total").at("coverage"), 1);
  EXPECT_EQ(report.at("total").at("running"), 1);
}

TEST_F(ReportOfAnImport, ARowCountsInEveryStepThatItCovers) {
  for (int64_t at_s = 60; at_s <= kDayS; at_s += 60) {
    AddRow(at_s, "often", "a", 60, 1);
    if (at_s % kHourS == 0) AddRow(at_s, "seldom", "a", kHourS, 10);
  }
  EXPECT_THAT(UsedGib(Answer("report", "1d")), testing::Each(testing::DoubleEq(11)));
}

TEST_F(ReportOfAnImport, RowsThatKeepToNoStepMakeNeitherPeaksNorDips) {
  for (const int64_t interval_s : {300, 590, 2400, 5400}) {
    for (int64_t at_s = interval_s; at_s < (4 * kDayS) + interval_s; at_s += interval_s) {
      AddRow(at_s, std::to_string(interval_s), "a", interval_s, 1);
    }
  }
  Import("a.db", {Saved(rows)});
  const Json report = HeadroomJson({"report", "--db", dir_ / "a.db", "--until",
                                    std::to_string(kMidnightS + (4 * kDayS) - (2 * kHourS))});
  std::vector<double> expected_gib(94, 4);
  // The rows of 5400 s and 590 s that cover the last 3600 s and 330 s end after the window.
  expected_gib.back() -= (3600 + 330) / 3600.0;
  EXPECT_THAT(UsedGib(report), testing::Pointwise(testing::DoubleNear(1e-9), expected_gib));
}

TEST_F(ReportOfAnImport, AReplicaWhoseNodeStoppedEarlierThatDayIsNotTodays) {
  for (int64_t hour = 1; hour < 120; ++hour) {
    rows += fmt::format("{},web,new,3600,1Gi,2Gi,,\n", kMidnightS + (hour * kHourS));
    if (hour <= 97)
      rows += fmt::format("{},web,old,3600,1Gi,8Gi,,\n", kMidnightS + (hour * kHourS));
  }
  const Json advice = Answer("advise", "5d")["workloads"][0];
  EXPECT_EQ(advice["current_memory_limit_bytes"], 2 * kGiB);
  EXPECT_EQ(advice["replicas"], 1);
}

TEST_F(ReportOfAnImport, RunsThatFollowOneAnotherAreNeverSummed) {
  for (int64_t run = 1; run <= 150; ++run)
    AddRow(run * 2400, "job", "a", 2400, 1, fmt::format("j{},", run));
  EXPECT_THAT(UsedGib(Answer("report", "5d")), testing::Each(testing::DoubleNear(1, 1e-9)));
}

TEST_F(ReportOfAnImport, ALongWindowStillForecastsFromEachDaysPeak) {
  for (int64_t day = 0; day < 60; ++day) {
    for (int64_t hour = 1; hour <= 24; ++hour) {
      AddRow((day * kDayS) + (hour * kHourS), "web", "a", kHourS,
             hour == 12 ? 40 + (0.25 * static_cast<double>(day)) : 10);
    }
  }
  Answer("report", "1y");
  EXPECT_THAT(InWords("1y"), HasSubstr("rising by 256Mi a day, to a daily peak of 54.8Gi"));
}

TEST_F(ReportOfAnImport, TheDailyPeakIsTheHighestSumAtOneTime) {
  for (int64_t at_s = 300; at_s <= 8 * kDayS; at_s += 300) {
    const int64_t of_day_s = at_s % kDayS;
    // Their rows are a minute apart. They peak together once, and in another hour by turns.
    AddRow(at_s, "a", "n", 300, of_day_s == 43500 || of_day_s == 7500 ? 9 : 1);
    AddRow(at_s + 60, "b", "n", 300, of_day_s == 43500 ? 5 : 1 + (of_day_s == 9000 ? 10 : 0));
  }
  EXPECT_EQ(Answer("report", "8d")["forecasts"]["memory_use"]["daily_peak_memory_bytes"],
            14 * kGiB);
}

TEST_F(ReportOfAnImport, ANightlyJobWithoutIdsIsJudgedByItsBursts) {
  for (int64_t night = 0; night < 4; ++night) {
    for (int64_t minute = 1; minute <= 4; ++minute)
      AddRow((night * kDayS) + (minute * 60), "job", "a", 60, 1);
    AddRow((night * kDayS) + 60, "polled", "a", 60, 1);
  }
  const Json advice = Answer("advise", "14d")["workloads"];
  EXPECT_GT(advice[0]["memory_limit_bytes"], kGiB);
  EXPECT_EQ(advice[1]["memory_limit_bytes"], nullptr);
}

TEST_F(ReportOfAnImport, AnExitCodeEndsItsRun) {
  rows = fmt::format("time,name,interval_s,memory_bytes,exit_code\n{},job,60,1Gi,3\n", kMidnightS);
  EXPECT_EQ(Answer("efficiency", "1d")["runs"].at(0)["end_reason"], "failed");
}

TEST_F(ReportOfAnImport, WithOnlyADayToAStepItSpeaksOfMeans) {
  for (int64_t day = 1; day <= 10; ++day) AddRow(day * kDayS, "web", "a", kDayS, 10);
  Answer("report", "10d");
  EXPECT_THAT(InWords("10d"), HasSubstr("the daily mean is about 10Gi"));
}

TEST_F(ReportOfAnImport, WithoutExitCodesOnlyAPromptNewRunIsARestart) {
  for (int64_t run = 1; run <= 6; ++run) {
    AddRow(run * kHourS, "hourly", "a", 60, 1, fmt::format("h{},", run));
    AddRow(run * 180, "crashing", "a", 60, 1, fmt::format("c{},", run));
  }
  const Json risks = Answer("report", "1d").at("risks");
  ASSERT_EQ(risks.size(), 1);
  EXPECT_EQ(risks[0].at("name"), "crashing");
  EXPECT_EQ(risks[0].at("restarts"), 5);
}

TEST_F(ReportOfAnImport, ACountOfKillsIsBlamedOnTheContainersOwnLimit) {
  for (int64_t hour = 1; hour <= 6; ++hour) {
    AddRow(hour * kHourS, "api", "a", kHourS, 60, hour == 3 ? ",1" : ",0");
  }
  EXPECT_EQ(Answer("advise", "1d").at("workloads").at(0).at("memory_limit_bytes"), 96 * kGiB);
}

}  // namespace
}  // namespace headroom
