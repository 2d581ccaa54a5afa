// A collector that has found and opened its containers before its first tick.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class Preparation : public testing::Test {
 protected:
  [[nodiscard]] CollectorOptions Options(int64_t interval_ms) const {
    return {
        .host_root = host_.path(), .interval_ms = interval_ms, .cgroups = {"lab/*"}, .lazy = true};
  }

  FakeHost host_;
  ManualClock clock_;
};

TEST_F(Preparation, TicksAreThoseOfAnUnpreparedCollectorWhateverHappenedMeanwhile) {
  for (const std::string name : {"still", "busy", "resized", "gone", "restarted"}) {
    host_.AddV2Cgroup("lab/" + name);
  }
  Collector prepared(Options(kSecondMs), clock_);
  prepared.Prepare();
  host_.Cgroup("lab/busy", {{"cpu.stat", "usage_usec 3000000\n"},
                            {"memory.current", "4194304\n"},
                            {"memory.events", "oom 1\noom_kill 1\n"}});
  host_.Cgroup("lab/resized", {{"memory.max", "8388608\n"}});
  host_.RemoveCgroup("lab/gone");
  host_.RemoveCgroup("lab/restarted");
  host_.AddV2Cgroup("lab/restarted");
  host_.AddV2Cgroup("lab/born", {{"cpu.stat", "usage_usec 3000000\n"}});
  clock_.Advance(3 * kSecondMs);
  Collector unprepared(Options(kSecondMs), clock_);

  for (int tick = 0; tick < 3; ++tick) {
    const Batch ours = prepared.TakeTick();
    const Batch truth = unprepared.TakeTick();
    ASSERT_EQ(ours.containers.size(), 5);
    EXPECT_EQ(ours.events.size(), truth.events.size());
    for (const Observation& each : ours.containers) {
      SCOPED_TRACE(each.identity->name);
      const auto same = std::ranges::find(truth.containers, *each.identity,
                                          [](const Observation& other) { return *other.identity; });
      ASSERT_NE(same, truth.containers.end());
      EXPECT_EQ(*each.limits, *same->limits);
      ASSERT_TRUE(each.sample);
      EXPECT_EQ(each.sample.value_or(Sample{}).amounts, same->sample.value_or(Sample{}).amounts);
    }
    clock_.Advance(kSecondMs);
  }
}

TEST_F(Preparation, SecondLooksAtStillContainersAreSpreadOverTheFirstTicks) {
  constexpr int64_t kIntervalMs = 100;
  constexpr int kContainers = 120;
  const auto path = [](int number) { return fmt::format("lab/c{}", number); };
  for (int number = 0; number < kContainers; ++number) host_.AddV2Cgroup(path(number));
  Collector collector(Options(kIntervalMs), clock_);
  collector.Prepare();
  // As when the kernel sums up what they did just before.
  for (int number = 0; number < kContainers; ++number) {
    host_.Cgroup(path(number), {{"memory.stat", "inactive_file 1048576\n"}});
  }
  const auto tick = [&] {
    const Batch batch = collector.TakeTick();
    clock_.Advance(kIntervalMs);
    EXPECT_EQ(batch.containers.size(), kContainers);
    return std::ranges::count(batch.containers, 0, [](const Observation& each) {
      return each.sample.value().amounts.Get(Metric::kMemory);
    });
  };
  EXPECT_EQ(tick(), 50);
  for (int count = 0; count < 70; ++count) tick();
  EXPECT_EQ(tick(), kContainers);
}

}  // namespace
}  // namespace headroom
