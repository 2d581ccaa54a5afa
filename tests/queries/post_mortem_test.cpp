#include "tools/reports/post_mortem.h"

#include <gmock/gmock.h>

#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"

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
  void KillWeb() {
    const std::string id = builder["web"].identity.container_id;
    builder["web"].ending = {137, true, 1};
    Batch batch = builder.NextBatch();
    batch.events.push_back(
        {"oom_kill",
         id,
         {{"kills", 1.0}, {"limit", std::string("own")}, {"memory_limit_bytes", 512.0 * kMiB}}});
    builder.store().Write(batch);
  }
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
  EXPECT_THAT(RenderPostMortem(report, {}),
              AllOf(HasSubstr("OOM-killed, exit code 137 (SIGKILL)"),
                    HasSubstr("at its own limit of 512Mi"), HasSubstr("mostly anonymous memory"),
                    HasSubstr("a leak: steady growth from 100Mi to 496Mi"),
                    HasSubstr("memory_limit_bytes 1Gi → 512Mi"), HasSubstr("running")));
}

TEST_F(Why, TellsASpike) {
  for (int tick = 0; tick < 60; ++tick) {
    Use("web", tick < 58 ? 100 : 500);
    builder.Tick();
  }
  KillWeb();
  EXPECT_EQ(Examine().shape.kind, MemoryShape::Kind::kSpike);
}

TEST_F(Why, KillFarAboveEverySampleIsASpikeBetweenSamples) {
  builder.TickFor(kMinuteMs);
  KillWeb();
  EXPECT_EQ(Examine().shape.kind, MemoryShape::Kind::kUnseenSpike);
}

TEST_F(Why, SeesALeakThatIsFlatOverTheLastMinutes) {
  for (int minute = 0; minute < 400; ++minute) {
    Use("web", 100 + minute);
    builder.Tick(kMinuteMs);
  }
  KillWeb();
  const MemoryShape shape = Examine().shape;
  EXPECT_EQ(shape.kind, MemoryShape::Kind::kLeak);
  EXPECT_GT(shape.duration_ms, 6 * kHourMs);
}

TEST_F(Why, WithoutAnAbnormalEndingItIsAboutNow) {
  builder.Tick();
  builder["web"].ending = Ending{0};
  builder.Tick();
  builder.Start("web");
  builder.TickFor(kMinuteMs);
  const PostMortem report = Examine();
  EXPECT_FALSE(report.ended);
  EXPECT_THAT(RenderPostMortem(report, {}),
              AllOf(HasSubstr("no abnormal ending"), HasSubstr("1 restart in the hour before"),
                    HasSubstr("level at about 100Mi")));
}

}  // namespace
}  // namespace headroom
