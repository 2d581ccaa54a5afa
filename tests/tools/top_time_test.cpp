#include <nlohmann/json.hpp>

#include "tests/support/process.h"
#include "tests/tools/top_scene.h"
#include "tools/render/units.h"

namespace headroom::top {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

using TopTime = TopScene;

TEST_F(TopTime, StepsBySamplesAndBackToLive) {
  HistoryBuilder::Run& run = history.Start("web");
  for (const int64_t interval_ms : {5000, 5003, 4998, 5000}) {
    run.values[Metric::kMemory] += kMiB;
    history.Tick(interval_ms);
  }
  Open();
  Press({kLeft});
  EXPECT_EQ(Title(), "REPLAY  2026-03-01 00:00:15.001 UTC  node1  5s before the newest");
  EXPECT_THAT(Screen(), HasSubstr("103Mi"));
  history.Tick();
  Refresh();
  EXPECT_THAT(Title(), HasSubstr("00:00:15.001 UTC  node1  10s before"));
  Press({kLeft, kLeft, kLeft});
  EXPECT_THAT(Screen(), AllOf(HasSubstr("101Mi"), HasSubstr("start of the recording")));
  Press({kRight});
  EXPECT_THAT(Screen(), HasSubstr("102Mi"));
  Press({kRight, kRight, kRight});
  EXPECT_THAT(Title(), StartsWith("LIVE  2026-03-01 00:00:25"));
}

TEST_F(TopTime, JumpsByMinutesHoursAndDaysAndToATypedTime) {
  history.Start("web");
  history.TickFor(30 * kHourMs, 10 * kMinuteMs);
  // A copy that is opened long afterwards.
  history.clock.Advance(100 * kDayMs);
  Open();
  for (const auto& [keys, time] : std::vector<std::pair<std::string, std::string>>{
           {"mm", "03-02 05:58:00"},
           {"hM", "03-02 04:59:00"},
           {"dH", "03-01 05:59:00"},
           {"t03:12\n", "03-01 03:12:00"},
           {"t08:00\n", "03-01 08:00:00"},
           {"t2h\n", "03-02 04:00:00"},
           {"t2026-03-01 13:00+01:00\n", "03-01 12:00:00"},
           {"t1h\x1b", "03-01 12:00:00"},
           {"d", "03-01 00:10:00"},
           {"Db", "03-01 00:10:00"}}) {
    Type(keys);
    EXPECT_THAT(Title(), StartsWith("REPLAY  2026-" + time)) << keys;
  }
  Type("tsoon\n");
  EXPECT_THAT(Screen(), HasSubstr("'soon' is not a time"));
  Type("DD");
  EXPECT_THAT(Title(), AllOf(StartsWith("STALE  2026-03-02 06:00:00"),
                             HasSubstr("recorder stopped 100d ago")));
}

TEST_F(TopTime, PausesAndPlays) {
  history.Start("web");
  history.TickFor(kMinuteMs);
  Open();
  Type(" ");
  history.TickFor(10 * kSecondMs);
  Refresh();
  EXPECT_THAT(Title(), StartsWith("REPLAY  2026-03-01 00:01:00"));
  Type(" ");
  Refresh();
  EXPECT_THAT(Title(), StartsWith("PLAY  2026-03-01 00:01:05"));
  Refresh();
  EXPECT_THAT(Title(), StartsWith("LIVE  2026-03-01 00:01:10"));
}

TEST_F(TopTime, AGapShowsNoFiguresAndStepsCrossIt) {
  history.Start("web");
  history.TickFor(kMinuteMs);
  history.clock.Advance(3 * kHourMs);
  history.TickFor(kMinuteMs);
  Open();
  Type("jh");
  EXPECT_THAT(Title(), StartsWith("REPLAY GAP  2026-03-01 02:02:00"));
  EXPECT_THAT(Screen(), AllOf(HasSubstr("Nothing was recorded"), Not(HasSubstr("100Mi"))));
  Press({kLeft});
  EXPECT_THAT(Title(), StartsWith("REPLAY  2026-03-01 00:01:00"));
  EXPECT_EQ(Highlighted(), "web");
  Press({kRight});
  EXPECT_THAT(Title(), StartsWith("REPLAY  2026-03-01 03:01:05"));
  Press({kLeft});
  EXPECT_THAT(Title(), StartsWith("REPLAY  2026-03-01 00:01:00"));
}

TEST_F(TopTime, GoesFromEventToEvent) {
  StartThree();
  history.TickFor(kHourMs, kMinuteMs);
  history["web"].limits.cpu_cores = Limit::Own(3);
  history.TickFor(kHourMs, kMinuteMs);
  history["db"].ending = Ending{1};
  history.TickFor(kHourMs, kMinuteMs);
  Open();
  Type("e");
  EXPECT_THAT(Screen(), HasSubstr("exit db: exit code 1"));
  EXPECT_EQ(Highlighted(), "db");
  Type("e");
  EXPECT_THAT(Screen(),
              AllOf(HasSubstr("01:01:00"), HasSubstr("resize web: cpu_limit_cores 2 → 3")));
  Type("e");
  EXPECT_THAT(Screen(), HasSubstr("(and 2 more)"));
  Type("e");
  EXPECT_THAT(Screen(), HasSubstr("There is no earlier event."));
  Type("/db\nE");
  EXPECT_THAT(Screen(), HasSubstr("exit db")) << "the filter passes over the resize";
  Type("E");
  EXPECT_THAT(Screen(), HasSubstr("There is no later event."));
}

TEST_F(TopTime, OldTimesComeFromRollupsAndSaySo) {
  history.store().SetPolicy({.raw_ms = 2 * kHourMs, .five_minutes_ms = 2 * kDayMs, .packed_ms = 0});
  HistoryBuilder::Run& run = history.Start("web");
  // Off the hour, so that the end of each bucket has no sample.
  history.clock.Advance(7 * kMinuteMs);
  for (int tick = 0; tick < 5 * 24 * 4; ++tick) {
    run.values[Metric::kCpu] = 0.01 * (tick % 97);
    history.Tick(15 * kMinuteMs);
  }
  history.store().Prune();
  Open();
  Type("t2026-03-05 03:54\n");
  EXPECT_THAT(Screen(), HasSubstr("rollups: 1h means, 03:00 to 04:00"));
  Json status = HeadroomJson({"status", "--db", file, "--at", "2026-03-05T03:54Z"});
  const double mean_cores = status["containers"][0]["usage"]["cpu_cores"]["mean"];
  EXPECT_EQ(Words("web").at(1), FormatValue(mean_cores, Unit::kCores));
  Press({kLeft});
  EXPECT_THAT(Screen(), HasSubstr("02:00 to 03:00"));
  Press({kRight, kRight, kEnter});
  EXPECT_THAT(Screen(), AllOf(HasSubstr("04:00 to 05:00"), HasSubstr("cpu_cores  max")));
  Type("b");
  EXPECT_THAT(Screen(), HasSubstr("rollups: 1d means, 03-01 00:00 to 03-02 00:00"));

  // From one end to the other and back, through every tier.
  const auto walk = [&](Key key, const std::string& end) {
    int steps = 0;
    for (; steps < 100 && Screen().find(end) == std::string::npos; ++steps) {
      Press({key});
      EXPECT_THAT(Names(), ElementsAre("web")) << Title();
    }
    return steps;
  };
  Press({kEscape});
  EXPECT_THAT(walk(kRight, "LIVE"), AllOf(testing::Gt(48), testing::Lt(100)));
  EXPECT_THAT(walk(kLeft, "start of the recording"), AllOf(testing::Gt(48), testing::Lt(100)));
}

TEST_F(TopTime, AFleetStepsTogetherAndADeadNodeDoesNotFreezeIt) {
  HistoryBuilder other(folder / "node2.db", "node2");
  other.clock.Advance(2 * kSecondMs);
  other.Start("db");
  history.Start("web");
  other.TickFor(kMinuteMs);
  history.TickFor(kMinuteMs);
  Open({.databases = {folder.path()}});
  EXPECT_EQ(Title(), "LIVE  2026-03-01 00:01:00 UTC  2 nodes");
  EXPECT_THAT(Screen(), HasSubstr("8 of 16"));
  EXPECT_EQ(Words("db").at(1), "node2");
  Press({kLeft, kLeft});
  EXPECT_THAT(Title(), HasSubstr("00:00:50"));
  Press({kRight});
  EXPECT_THAT(Title(), HasSubstr("00:00:55"));

  history.TickFor(20 * kSecondMs);
  Type("l");
  Refresh();
  EXPECT_EQ(Title(), "LIVE  2026-03-01 00:01:20 UTC  1 of 2 nodes");
  EXPECT_THAT(Names(), ElementsAre("web"));
}

TEST_F(TopTime, HoldsNoReadTransactionBetweenKeys) {
  StartThree();
  history.TickFor(kMinuteMs);
  Open();
  Press({kEnter, kLeft, 'e'});
  Refresh();
  history.Tick();
  EXPECT_EQ(history.store().db().Int("PRAGMA wal_checkpoint(TRUNCATE)"), 0) << "1 is busy";
  EXPECT_EQ(SizesOf(file).wal_bytes, 0);
}

TEST_F(TopTime, SurvivesAFileThatGoesAndComesBack) {
  history.Start("web");
  history.Tick();
  history.Close();
  Open();
  Press({kEnter});
  std::filesystem::rename(file, file + ".away");
  Press({kTab});
  size.columns = 200;
  EXPECT_THAT(Screen(),
              AllOf(HasSubstr("does not exist"), HasSubstr("100Mi"), Not(HasSubstr("cpu_cores"))));
  std::filesystem::rename(file + ".away", file);
  Refresh();
  EXPECT_THAT(Screen(), AllOf(Not(HasSubstr("does not exist")), HasSubstr("cpu_pressure_ratio")));
}

}  // namespace
}  // namespace headroom::top
