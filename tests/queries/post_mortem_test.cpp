#include "tools/reports/post_mortem.h"

#include <gmock/gmock.h>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"
#include "tools/reports/post_mortem_findings.h"

namespace headroom {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Why : public testing::Test {
 protected:
  Why() { builder.Start("web").limits.memory_bytes = Limit::Own(512 * kMiB); }

  void Use(const std::string& name, int64_t mib) {
    const auto bytes = static_cast<double>(mib * kMiB);
    builder[name].values = {{Metric::kCpu, 0.5},
                            {Metric::kMemory, bytes},
                            {Metric::kMemoryAnon, bytes},
                            {Metric::kMemoryFile, 0}};
  }
  // In MiB.
  void UseParts(double anon, double shmem, double kernel, double cache = 0) {
    using enum Metric;
    for (const auto& [metric, mib] : {std::pair(kMemory, anon + shmem + kernel + cache),
                                      {kMemoryUsage, anon + shmem + kernel + cache},
                                      {kMemoryAnon, anon},
                                      {kMemoryFile, shmem + cache},
                                      {kMemoryShmem, shmem},
                                      {kMemoryKernel, kernel}}) {
      builder["web"].values[metric] = mib * kMiB;
    }
  }
  void Follow(std::initializer_list<double> anon_mib) {
    for (const double mib : anon_mib) {
      UseParts(mib, 0, 0);
      builder.Tick();
    }
  }
  void KillWeb() { builder.TickWithOomKill("web", true); }
  std::string Findings() { return Join(FindingsOf(Examine()), "\n"); }
  PostMortem Examine() {
    Fleet fleet = FleetOf({folder / "why.db"});
    return QueryPostMortem(fleet, ResolveWindow(fleet, {.length_ms = 10 * kMinuteMs}, 0),
                           {{"web"}});
  }

  TempDir folder;
  HistoryBuilder builder{folder / "why.db"};
};

TEST_F(Why, TellsALeakWithItsLimitChangeNeighbourAndLaterRun) {
  builder["web"].limits.memory_bytes = Limit::Own(kGiB);
  builder.Start("grower");
  builder.Start("quiet");
  for (int tick = 0; tick < 100; ++tick) {
    if (tick == 50) builder["web"].limits.memory_bytes = Limit::Own(512 * kMiB);
    Use("web", 100 + 4 * tick);
    Use("grower", 10 + tick);
    builder.Tick();
  }
  KillWeb();
  builder.Start("web");
  builder.TickFor(kHourMs, kMinuteMs);
  const PostMortem report = Examine();
  EXPECT_TRUE(report.abnormal);
  ASSERT_EQ(report.neighbours.size(), 1);
  EXPECT_EQ(report.neighbours[0].container.identity.name, "grower");
  EXPECT_EQ(report.other_runs.size(), 1);
  EXPECT_THAT(
      RenderPostMortem(report, {}),
      AllOf(HasSubstr("OOM-killed, exit code 137 (SIGKILL)"),
            HasSubstr("at its own limit of 512Mi"), HasSubstr("held 496Mi of anonymous memory"),
            HasSubstr("heap leak: anonymous memory grew steadily from 100Mi to 496Mi"),
            HasSubstr("memory_limit_bytes 1Gi → 512Mi"), HasSubstr("running")));
}

TEST_F(Why, TellsASpike) {
  for (int tick = 0; tick < 60; ++tick) {
    Use("web", tick < 58 ? 100 : 500);
    builder.Tick();
  }
  KillWeb();
  EXPECT_EQ(Examine().symptoms.shape.kind, MemoryShape::Kind::kSpike);
}

TEST_F(Why, KillFarAboveEverySampleIsASpikeBetweenSamples) {
  builder.TickFor(kMinuteMs);
  KillWeb();
  EXPECT_EQ(Examine().symptoms.shape.kind, MemoryShape::Kind::kUnseenSpike);
}

TEST_F(Why, SeesALeakThatIsFlatOverTheLastMinutes) {
  for (int minute = 0; minute < 400; ++minute) {
    Use("web", 100 + minute);
    builder.Tick(kMinuteMs);
  }
  KillWeb();
  const MemoryShape shape = Examine().symptoms.shape;
  EXPECT_EQ(shape.kind, MemoryShape::Kind::kLeak);
  EXPECT_GT(shape.to.unix_ms - shape.from.unix_ms, 6 * kHourMs);
}

TEST_F(Why, TheSampleFromBeforeTheProgramStartedDoesNotHideALeak) {
  builder["web"].limits.memory_bytes = Limit::Own(64 * kMiB);
  Follow({0, 32.2, 37.1, 42, 46.9, 51.8, 56.7, 61.6});
  KillWeb();
  EXPECT_THAT(
      Findings(),
      HasSubstr("heap leak: anonymous memory grew steadily from 32.2Mi to 61.6Mi over 30s"));
}

TEST_F(Why, SeesALeakThatBeganAfterALevelPeriod) {
  for (int tick = 0; tick < 110; ++tick) {
    Use("web", 200 + (8 * std::max(0, tick - 72)));
    builder.Tick();
  }
  KillWeb();
  EXPECT_THAT(Findings(), HasSubstr("from 200Mi to 496Mi over 3m5s"));
}

TEST_F(Why, AWarmUpIsNoLeak) {
  for (int tick = 0; tick < 60; ++tick) {
    Use("web", 10 + (16 * std::min(tick, 25)));
    builder.Tick();
  }
  EXPECT_EQ(Examine().verdict, Verdict::kNone);
  EXPECT_THAT(Findings(), HasSubstr("level at about 410Mi"));
}

TEST_F(Why, CacheThatFillsTheLimitIsNoLeak) {
  for (int tick = 0; tick < 60; ++tick) {
    UseParts(30, 0, 1, 8 * tick);
    builder.Tick();
  }
  EXPECT_EQ(Examine().verdict, Verdict::kNone);
  EXPECT_THAT(Findings(),
              HasSubstr("held 472Mi of cache that can be dropped, 30Mi of anonymous memory."));
}

TEST_F(Why, MemoryWithNoPatternIsUnclearAndBlamesNoProcess) {
  for (int tick = 0; tick < 60; ++tick) {
    const int mib = 200 + (tick * 173 % 300);
    Use("web", mib);
    builder["web"].processes = {{"java", 7, 1, mib * kMiB, 0.5}};
    builder.Tick();
  }
  KillWeb();
  EXPECT_EQ(Examine().verdict, Verdict::kUnclear);
  EXPECT_FALSE(Examine().grower);
  EXPECT_THAT(Findings(), HasSubstr("The cause is unclear"));
}

TEST_F(Why, TellsAFullTmpfsInAContainerThatLivesOn) {
  for (int tick = 0; tick < 80; ++tick) {
    UseParts(10, std::min(500, 10 * tick), 1);
    builder["web"].processes = {{"sh", 7, 1, 10 * kMiB, 0}};
    tick > 50 && tick % 6 == 0 ? builder.TickWithOomKill("web", false) : builder.Tick();
  }
  EXPECT_EQ(Examine().verdict, Verdict::kFullTmpfs);
  EXPECT_FALSE(Examine().grower);
  EXPECT_THAT(Findings(), AllOf(HasSubstr("lived through 5 OOM kills"),
                                HasSubstr("tmpfs and shared memory grew from 0B to 500Mi")));
}

TEST_F(Why, KernelMemoryIsALeakOnlyIfItCannotBeDropped) {
  for (int tick = 0; tick < 50; ++tick) {
    UseParts(10, 0, 10 * tick);
    builder.Tick();
  }
  // As on cgroup v1, where these may be the names and inodes that `find` leaves behind.
  EXPECT_EQ(Examine().verdict, Verdict::kNone);
  KillWeb();
  EXPECT_EQ(Examine().verdict, Verdict::kKernelLeak);
}

TEST_F(Why, TellsThrashingFromReadingNewData) {
  UseParts(480, 0, 2, 30);
  builder["web"].values[Metric::kRefaults] = 0;
  builder["web"].values[Metric::kMemoryPressure] = 0.4;
  builder.TickFor(2 * kMinuteMs);
  EXPECT_EQ(Examine().verdict, Verdict::kNone);
  builder["web"].values[Metric::kRefaults] = 2560;
  builder.TickFor(kMinuteMs);
  EXPECT_THAT(Findings(), HasSubstr("thrashing: in its last 1m it had to read 600Mi of dropped "
                                    "cache again, with room for 30Mi"));
}

TEST_F(Why, TasksThatMultiplyUpToTheirLimitAreNoLeak) {
  builder["web"].limits.pids = 50;
  for (int tasks = 1; tasks <= 50; ++tasks) {
    UseParts(2 * tasks, 0, 0);
    builder["web"].values[Metric::kPids] = tasks;
    builder["web"].values[Metric::kForksRefused] = tasks == 50 ? 3 : 0;
    builder.Tick();
  }
  EXPECT_EQ(Examine().verdict, Verdict::kTaskLimit);
  EXPECT_THAT(Findings(), HasSubstr("its limit of 50 tasks, and the kernel refused 3 forks"));
}

TEST_F(Why, NamesTheProcessThatGrewAndNotItsLargerNamesake) {
  for (int tick = 0; tick < 50; ++tick) {
    Use("web", 310 + (4 * tick));
    builder["web"].processes = {{"python", 7, 1, 300 * kMiB, 0.1},
                                {"python", 9, 1, (10 + (4 * tick)) * kMiB, 0.1}};
    builder.Tick();
  }
  KillWeb();
  EXPECT_THAT(Findings(),
              HasSubstr("The process that grew is python (pid 9): from 10Mi to 206Mi."));
}

TEST_F(Why, NamesNoProcessWhenTwoGrewAlike) {
  for (int tick = 0; tick < 50; ++tick) {
    Use("web", 20 + (9 * tick));
    builder["web"].processes = {{"java", 7, 1, (10 + (5 * tick)) * kMiB, 0.1},
                                {"node", 9, 1, (10 + (4 * tick)) * kMiB, 0.1}};
    builder.Tick();
  }
  KillWeb();
  EXPECT_EQ(Examine().verdict, Verdict::kHeapLeak);
  EXPECT_FALSE(Examine().grower);
}

TEST_F(Why, LeavesOutTheSamplesOfACgroupThatOutlastsItsProcesses) {
  Follow({38, 38, 38, 38, 38, 38});
  Follow({0, 0, 0, 0, 0, 0, 0, 0, 0});
  KillWeb();
  EXPECT_THAT(Findings(), HasSubstr("from a usual 38Mi to the limit of 512Mi"));
}

TEST_F(Why, CallsNoSpikeWhatMayHaveBeenATmpfs) {
  for (int tick = 1; tick <= 10; ++tick) {
    Use("web", 1);
    builder["web"].values[Metric::kMemoryFile] = 50.0 * tick * kMiB;
    builder["web"].values[Metric::kMemory] = (1 + (50.0 * tick)) * kMiB;
    builder.Tick();
  }
  KillWeb();
  EXPECT_EQ(Examine().verdict, Verdict::kUnclear);
}

TEST_F(Why, WithoutAnAbnormalEndingItIsAboutNow) {
  builder.Tick();
  builder["web"].ending = Ending{0};
  builder.Tick();
  builder.Start("web");
  builder.TickFor(kMinuteMs);
  const PostMortem report = Examine();
  EXPECT_FALSE(report.ended());
  EXPECT_THAT(RenderPostMortem(report, {}),
              AllOf(HasSubstr("no abnormal ending"), HasSubstr("1 restart in the hour before"),
                    HasSubstr("level at about 100Mi")));
}

}  // namespace
}  // namespace headroom
