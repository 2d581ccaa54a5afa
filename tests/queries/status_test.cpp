#include <gmock/gmock.h>

#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> NamesIn(const Status& status) {
  std::vector<std::string> names;
  names.reserve(status.containers.size());
  for (const ContainerStatus& each : status.containers)
    names.push_back(each.container.identity.name);
  return names;
}

class StatusQuery : public testing::Test {
 protected:
  TempDir folder;
  std::string file = folder / "node1.db";
  HistoryBuilder builder{file};
};

TEST_F(StatusQuery, WindowHoldsItsEndButNotItsStart) {
  builder.Start("web");
  for (const double cores : {1, 2, 3, 4}) {
    builder["web"].values[Metric::kCpu] = cores;
    builder.Tick();
  }
  Fleet fleet = FleetOf({file});
  const Statistics cpu = QueryStatus(fleet, {kTestEpochMs + 5000, kTestEpochMs + 15000}, {})
                             .containers.at(0)
                             .usage.Of(Metric::kCpu);
  EXPECT_EQ(cpu.min, 2);
  EXPECT_EQ(cpu.last, 3);
  EXPECT_EQ(cpu.p50, 2);
  EXPECT_EQ(cpu.p95, 3);
}

TEST_F(StatusQuery, CoverageIsOfTheContainersLife) {
  builder.Start("old");
  builder.TickFor(kMinuteMs);
  builder.clock.Advance(2 * kMinuteMs);
  builder.Start("young");
  builder.TickFor(kMinuteMs);
  EXPECT_EQ(StatusOver(file, kHourMs, {{"old"}}).containers.at(0).coverage, 0.5);
  EXPECT_EQ(StatusOver(file, kHourMs, {{"young"}}).containers.at(0).coverage, 1);
  EXPECT_EQ(StatusOver(file, 8 * kMinuteMs).node_coverage.at("node1"), 0.25);
}

TEST_F(StatusQuery, RepeatedWallTimeAddsToTotalsButNotToCoverage) {
  builder.Start("web");
  builder.TickFor(kMinuteMs);
  builder.clock.now.unix_ms -= kMinuteMs;
  builder["web"].values[Metric::kCpu] = 1;
  builder.TickFor(kMinuteMs);
  const ContainerStatus web = StatusOver(file, kMinuteMs).containers.at(0);
  EXPECT_EQ(web.usage.summary.Total(Metric::kCpu), 90);
  EXPECT_EQ(web.usage.Of(Metric::kCpu).last, 1);
  EXPECT_EQ(web.coverage, 1);
}

TEST_F(StatusQuery, OneTickWithAWrongClockDoesNotStayTheNewest) {
  builder.Start("web");
  builder.clock.now.unix_ms += 365 * kDayMs;
  builder.Tick();
  builder.clock.now.unix_ms -= 365 * kDayMs;
  builder.TickFor(kMinuteMs);
  EXPECT_EQ(StatusOver(file, kHourMs).plan.window.to_ms, builder.clock.now.unix_ms);
}

TEST_F(StatusQuery, LastIsTheNewestRawSampleAlsoWhenRollupsAnswer) {
  builder.Start("gone");
  builder.Start("web");
  builder.TickFor(30 * kMinuteMs, kMinuteMs);
  builder["gone"].values[Metric::kCpu] = 3;
  builder.Tick(kMinuteMs);
  builder.Stop("gone");
  builder.TickFor(3 * kHourMs, kMinuteMs);
  Fleet fleet = FleetOf({file});
  const Plan plan = PlanWindow(fleet, {kTestEpochMs, kTestEpochMs + 2 * kHourMs}, {});
  ASSERT_EQ(plan.segments.at(0).tier, Tier::kHour);
  const std::deque<headroom::Run> runs = CatalogueRuns(fleet, plan, {.names = {"gone"}});
  const Usage gone = MeasureUsage(fleet, Subject::kContainer, plan, SeriesOf(runs)).at(0);
  EXPECT_EQ(gone.Of(Metric::kCpu).last, 3);
  EXPECT_EQ(gone.newest_ms, kTestEpochMs + 31 * kMinuteMs);
}

TEST_F(StatusQuery, StateAndLimitsAreThoseOfTheWindowsEnd) {
  builder.Start("web").limits.memory_bytes = Limit::Own(200 * kMiB);
  builder.TickFor(kMinuteMs);
  builder["web"].limits.memory_bytes = Limit::Own(400 * kMiB);
  builder.TickFor(kMinuteMs);
  builder.Stop("web");
  builder.Tick();
  Fleet fleet = FleetOf({file});
  const ContainerStatus then =
      QueryStatus(fleet, {kTestEpochMs, kTestEpochMs + kMinuteMs}, {}).containers.at(0);
  EXPECT_TRUE(then.running());
  EXPECT_EQ(then.limits.memory_bytes.in_effect, 200 * kMiB);
  const ContainerStatus now = StatusOver(file, kHourMs).containers.at(0);
  EXPECT_FALSE(now.running());
  EXPECT_EQ(now.limits.memory_bytes.in_effect, 400 * kMiB);
  EXPECT_EQ(now.usage.Of(Metric::kMemoryUsedRatio).mean, 0.375);
}

TEST_F(StatusQuery, WorstComesFirst) {
  builder.Start("busy").values[Metric::kCpu] = 4;
  builder.Start("calm");
  builder.Start("full").limits.memory_bytes = Limit::Own(101 * kMiB);
  builder.Start("killed").values[Metric::kOomKills] = 1;
  builder.Start("roomy").limits.memory_bytes = Limit::Own(kGiB);
  builder.Tick();
  EXPECT_THAT(NamesIn(StatusOver(file, kMinuteMs)),
              ElementsAre("killed", "full", "roomy", "busy", "calm"));
}

TEST_F(StatusQuery, SelectsByNameGlobIdPrefixAndLabel) {
  builder.Start("api", {{"team", "red"}}).identity.runtime_id = "58d362183bde";
  const std::string id = builder.Start("web-1", {{"team", "blue"}}).identity.container_id;
  builder.Start("web-2", {{"team", "red"}});
  builder.Tick();
  const auto names = [&](const Selection& selection) {
    return NamesIn(StatusOver(file, kMinuteMs, selection));
  };
  EXPECT_THAT(names({{"web-*"}}), ElementsAre("web-1", "web-2"));
  EXPECT_THAT(names({{"58d3", id.substr(0, 6)}}), ElementsAre("api", "web-1"));
  EXPECT_THAT(names({{"web-?"}, {{"team", "red"}}}), ElementsAre("web-2"));
  EXPECT_THAT([&] { names({{"wbe-1"}}); }, ThrowsMessage<Error>(HasSubstr("did you mean web-1")));
}

TEST_F(StatusQuery, RunInTwoFilesCountsOnce) {
  HistoryBuilder copy(folder / "copy.db");
  HistoryBuilder sequel(folder / "sequel.db");
  for (HistoryBuilder* each : {&builder, &copy, &sequel}) each->Start("web");
  builder.TickFor(kMinuteMs);
  copy.TickFor(30 * kSecondMs);
  sequel.clock.Advance(kMinuteMs);
  sequel.TickFor(kMinuteMs);
  Fleet fleet = FleetOf({folder.path()});
  const Status status = QueryStatus(fleet, {kTestEpochMs, kTestEpochMs + kHourMs}, {});
  ASSERT_EQ(status.containers.size(), 1);
  EXPECT_EQ(status.containers[0].usage.summary.Total(Metric::kCpu), 60);
  EXPECT_EQ(
      QueryNodes(fleet, {kTestEpochMs, kTestEpochMs + 4 * kMinuteMs}, {}).nodes.at(0).coverage,
      0.5);
}

TEST_F(StatusQuery, SimultaneousPeakOfANodeIsNotASumOfPeaks) {
  builder.store().SetPolicy({.raw_ms = kMinuteMs, .packed_ms = 0});
  builder.Start("web").values[Metric::kMemory] = kGiB;
  builder.TickFor(kMinuteMs);
  builder.Start("web").values[Metric::kMemory] = kGiB;
  builder.TickFor(kMinuteMs);
  builder.Stop("web");
  builder.TickFor(kHourMs, kMinuteMs);
  Fleet fleet = FleetOf({file});
  const Usage node =
      QueryNodes(fleet, {kTestEpochMs, kTestEpochMs + kHourMs}, {}).nodes.at(0).usage;
  EXPECT_EQ(node.Of(Metric::kContainersMemory).max, kGiB);
  EXPECT_EQ(node.Of(Metric::kUnattributedCpu).min, 3.5);
}

TEST(StatusOverFiles, ARunThatGoesOnInANewFileWithinADayAddsUp) {
  const TempDir folder;
  ManualClock clock;
  for (const char* name : {"a.db", "b.db"}) {
    HistoryBuilder builder(folder / name);
    builder.store().SetPolicy({.raw_ms = kMinuteMs, .packed_ms = 0});
    builder.clock = clock;
    builder.Start("web");
    builder.TickFor(90 * kMinuteMs, 10 * kMinuteMs);
    clock = builder.clock;
  }
  Fleet fleet = FleetOf({folder.path()});
  const Status status = QueryStatus(fleet, {kTestEpochMs - kDayMs, clock.now.unix_ms}, {});
  EXPECT_EQ(status.containers.at(0).usage.summary.covered_ms, 3 * kHourMs);
}

}  // namespace
}  // namespace headroom
