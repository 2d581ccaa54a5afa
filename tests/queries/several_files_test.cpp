#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "queries/advice/advice.h"
#include "queries/events.h"
#include "queries/history.h"
#include "queries/ledger.h"
#include "queries/status.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

// One run of half a core, whose memory in MiB is the number of its tick.
class RunInSeveralFiles : public testing::Test {
 protected:
  static constexpr int64_t kTickMs = 10 * kMinuteMs;

  static void Record(const std::string& file, int64_t first_tick, int64_t last_tick) {
    HistoryBuilder builder(file);
    builder.clock.Advance((first_tick - 1) * kTickMs);
    HistoryBuilder::Run& run = builder.Start("web");
    run.identity.started_ms = kTestEpochMs;
    for (int64_t tick = first_tick; tick <= last_tick; ++tick) {
      run.values[Metric::kMemory] = static_cast<double>(tick * kMiB);
      builder.Tick(kTickMs);
    }
  }

  TempDir folder;
};

TEST_F(RunInSeveralFiles, EachSampleCountsOnceWhateverTheOrderAndOverlap) {
  constexpr int64_t kTicks = 60;
  std::mt19937 random(7);
  for (int round = 0; round < 8; ++round) {
    const TempDir files;
    std::array names{"a.db", "b.db", "c.db"};
    std::ranges::shuffle(names, random);
    const auto reach = [&] { return random() % 2 == 0 ? 0 : static_cast<int64_t>(random() % 20); };
    Record(files / names[0], 1, 20 + reach());
    Record(files / names[1], 21 - reach(), 40 + reach());
    Record(files / names[2], 41 - reach(), kTicks);
    Fleet fleet = FleetOf({files.path()});
    const Window window{kTestEpochMs, kTestEpochMs + (kTicks * kTickMs)};
    const ContainerStatus web = QueryStatus(fleet, window, {}).containers.at(0);
    EXPECT_EQ(web.usage.summary.samples, kTicks) << round;
    EXPECT_EQ(web.usage.Of(Metric::kMemory).mean, 30.5 * kMiB) << round;
    EXPECT_EQ(web.usage.Of(Metric::kMemory).last, kTicks * kMiB) << round;
    EXPECT_EQ(web.coverage, 1) << round;
    EXPECT_EQ(QueryNodes(fleet, window, {}).nodes.at(0).usage.summary.samples, kTicks) << round;
    EXPECT_EQ(QueryLedger(fleet, window, {}, "").total.charge.used_core_hours, 5) << round;
    EXPECT_EQ(QueryHistory(fleet, window, {}, {{Metric::kMemory}}).runs.at(0).points.size(), kTicks)
        << round;
  }
}

TEST_F(RunInSeveralFiles, ANewFilesFirstSampleMayReachIntoTheOldOnesTime) {
  Record(folder / "a.db", 1, 3);
  HistoryBuilder next(folder / "b.db");
  next.clock.Advance((2 * kTickMs) + kMinuteMs);
  next.Start("web");
  next.TickFor(2 * kTickMs, kTickMs);
  Fleet fleet = FleetOf({folder.path()});
  const Status status = QueryStatus(fleet, {kTestEpochMs, next.clock.now.unix_ms}, {});
  EXPECT_EQ(status.containers.at(0).usage.summary.samples, 5);
}

TEST_F(RunInSeveralFiles, AStepOfHistoryHasBothOfItsPartsAndNoCopy) {
  Record(folder / "1.db", 1, 2);
  Record(folder / "2.db", 1, 4);
  Record(folder / "3.db", 5, 6);
  Fleet fleet = FleetOf({folder.path()});
  const History history =
      QueryHistory(fleet, {kTestEpochMs, kTestEpochMs + kHourMs}, {}, {{Metric::kMemory}, kHourMs});
  ASSERT_EQ(history.runs.at(0).points.size(), 1);
  const HistoryPoint& hour = history.runs[0].points[0];
  EXPECT_EQ(hour.samples, 6);
  EXPECT_EQ(hour.readings[0].max, 6 * kMiB);
}

TEST_F(RunInSeveralFiles, AWindowOffTheTicksLacksNoCoverage) {
  Record(folder / "a.db", 1, 6);
  Fleet fleet = FleetOf({folder.path()});
  const Window window{kTestEpochMs + kTickMs, kTestEpochMs + (3 * kTickMs) + (9 * kMinuteMs)};
  EXPECT_EQ(QueryStatus(fleet, window, {}).containers.at(0).coverage, 1);
  EXPECT_EQ(QueryNodes(fleet, window, {}).nodes.at(0).coverage, 1);
}

TEST_F(RunInSeveralFiles, AWindowOffTheTicksHidesNoMissingSample) {
  Record(folder / "a.db", 1, 2);
  Record(folder / "b.db", 4, 6);
  Fleet fleet = FleetOf({folder.path()});
  const Window window{kTestEpochMs + kTickMs - kSecondMs, kTestEpochMs + (6 * kTickMs) - kSecondMs};
  EXPECT_EQ(QueryStatus(fleet, window, {}).containers.at(0).coverage, 0.8);
}

TEST_F(RunInSeveralFiles, AnOlderFileOfANodeDoesNotHoldTheWindowBack) {
  Record(folder / "a.db", 1, 3);
  Record(folder / "b.db", 4, 6);
  Fleet fleet = FleetOf({folder.path()});
  EXPECT_EQ(ResolveWindow(fleet, {}, 0).to_ms, kTestEpochMs + (6 * kTickMs));
}

TEST_F(RunInSeveralFiles, OneThatTheNodesNextRecordingLacksHasEnded) {
  HistoryBuilder old_file(folder / "a.db");
  HistoryBuilder new_file(folder / "b.db");
  new_file.clock.Advance(5 * kTickMs);
  old_file.Start("stays");
  new_file.Start("stays");
  old_file.Start("gone");
  old_file.TickFor(3 * kTickMs, kTickMs);
  new_file.TickFor(3 * kTickMs, kTickMs);
  Fleet fleet = FleetOf({folder.path()});
  const Status status = QueryStatus(fleet, {kTestEpochMs, new_file.clock.now.unix_ms}, {});
  EXPECT_TRUE(status.containers.at(0).running());
  EXPECT_EQ(status.containers.at(1).container.identity.name, "gone");
  EXPECT_EQ(status.containers.at(1).container.ended_ms, kTestEpochMs + (3 * kTickMs));
}

TEST_F(RunInSeveralFiles, TwoFilesOfANodeEachChargeTheirOwnRuns) {
  for (const std::string name : {"a", "b"}) {
    HistoryBuilder builder(folder / (name + ".db"));
    HistoryBuilder::Run& run = builder.Start(name);
    run.identity.container_id = name;
    run.limits.memory_bytes = Limit::Own(kGiB);
    builder.TickFor(kHourMs, kTickMs);
  }
  Fleet fleet = FleetOf({folder.path()});
  const LedgerLine total = QueryLedger(fleet, {kTestEpochMs, kTestEpochMs + kHourMs}, {}, "").total;
  EXPECT_EQ(total.charge.allocated_gib_hours, 2);
  EXPECT_EQ(total.allocated.memory_bytes, 2 * kGiB);
}

TEST_F(RunInSeveralFiles, OfTwoRecordersAtOnceTheFinerAnswers) {
  for (const int64_t interval_ms : {kMinuteMs, kTickMs}) {
    HistoryBuilder builder(folder / (interval_ms == kTickMs ? "coarse.db" : "fine.db"));
    builder.clock.Advance(interval_ms / kMinuteMs);
    HistoryBuilder::Run& run = builder.Start("web");
    builder.TickFor(2 * kTickMs, interval_ms);
    builder.Tick(interval_ms);
    run.values[Metric::kOomKills] = 1;
    builder.Tick(interval_ms);
    run.values[Metric::kOomKills] = 0;
    builder.TickFor((6 * kTickMs) - (2 * interval_ms), interval_ms);
  }
  Fleet fleet = FleetOf({folder.path()});
  const Window window{kTestEpochMs, kTestEpochMs + kHourMs + kSecondMs};
  const Summary summary = QueryStatus(fleet, window, {}).containers.at(0).usage.summary;
  EXPECT_EQ(summary.samples, 60);
  EXPECT_EQ(summary.Total(Metric::kOomKills), 1);
  EXPECT_EQ(QueryAdvice(fleet, window, {}, AdvicePolicy::kHeadroom).workloads.at(0).oom_kills, 1);
  EXPECT_EQ(QueryEvents(fleet, window, {}, {"start"}).size(), 1);
}

TEST_F(RunInSeveralFiles, ANodeWithoutTotalsAsInAMergeCountsOnce) {
  for (const char* name : {"a.db", "b.db"}) {
    Record(folder / name, 1, 6);
    ASSERT_EQ(RunProcess({"sqlite3", folder / name, "DELETE FROM _node_total"}).status, 0);
  }
  Fleet fleet = FleetOf({folder.path()});
  const Nodes nodes = QueryNodes(fleet, {kTestEpochMs, kTestEpochMs + kHourMs}, {});
  EXPECT_EQ(nodes.nodes.at(0).usage.summary.samples, 6);
}

}  // namespace
}  // namespace headroom
