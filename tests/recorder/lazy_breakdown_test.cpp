// When the memory.stat of a container that runs is read, and when it may wait.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "schema/model/quantity.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

class LazyBreakdown : public testing::Test, public FakeRecorder {
 protected:
  LazyBreakdown() {
    options.lazy = true;
    host.AddV2Cgroup("lab/a", {{"memory.current", std::to_string(8 * kMiB)},
                               {"memory.pressure", "some total=0\n"},
                               {"io.pressure", "some total=0\n"}});
    SetInactive(0);
    Tick();
    AwaitTurn();
  }

  void SetInactive(int64_t bytes) const {
    host.Cgroup("lab/a", {{"memory.stat", fmt::format("anon {0}\nfile {0}\ninactive_file {1}\n",
                                                      4 * kMiB - 16 * kKiB, bytes)}});
  }
  // Runs for a tick, and returns the inactive bytes that its sample implies.
  double Work(int64_t cpu_us = 100) {
    host.Cgroup("lab/a", {{"cpu.stat", fmt::format("usage_usec {}\n", cpu_us_ += cpu_us)}});
    const Amounts amounts = Tick().containers.at(0).sample.value_or(Sample{}).amounts;
    return amounts.Get(Metric::kMemoryUsage).value_or(0) - amounts.Get(Metric::kMemory).value_or(0);
  }
  // Deactivates a page, and returns at which tick of light work that shows.
  int AwaitTurn() {
    SetInactive(inactive_bytes_ += 4096);
    int ticks = 1;
    while (Work() != static_cast<double>(inactive_bytes_) && ticks < 100) ++ticks;
    return ticks;
  }
  bool ShowsAtOnce(int64_t cpu_us = 100) {
    SetInactive(inactive_bytes_ += 4096);
    return Work(cpu_us) == static_cast<double>(inactive_bytes_);
  }

 private:
  int64_t cpu_us_ = 0;
  int64_t inactive_bytes_ = 0;
};

TEST_F(LazyBreakdown, LightWorkAtALevelUsageWaitsForFiveSecondsAtMost) {
  EXPECT_EQ(AwaitTurn(), 5);
}

TEST_F(LazyBreakdown, SmallStepsOfUsageAreInTheWorkingSetAtOnceAndAddUp) {
  host.Cgroup("lab/a", {{"memory.current", std::to_string(8 * kMiB + 128 * kKiB)}});
  EXPECT_FALSE(ShowsAtOnce());
  EXPECT_EQ(SqliteNumber(file(), "select memory_bytes from samples order by unix_ms desc limit 1"),
            8 * kMiB + 128 * kKiB - 4096);
  host.Cgroup("lab/a", {{"memory.current", std::to_string(8 * kMiB + 256 * kKiB)}});
  EXPECT_TRUE(ShowsAtOnce());
}

TEST_F(LazyBreakdown, PartsAreNotLeftLargerThanTheUsage) {
  host.Cgroup("lab/a", {{"memory.current", std::to_string(8 * kMiB - 64 * kKiB)}});
  EXPECT_TRUE(ShowsAtOnce());
}

TEST_F(LazyBreakdown, WorkAddsUpToTenMilliseconds) {
  EXPECT_FALSE(ShowsAtOnce(6000));
  EXPECT_TRUE(ShowsAtOnce(4000));
}

TEST_F(LazyBreakdown, OneThatStopsIsReadAtOnce) { EXPECT_TRUE(ShowsAtOnce(0)); }

TEST_F(LazyBreakdown, ReclaimAtAFullLimitAndNewTasksShowAtOnce) {
  for (const auto& [file, text] : {std::pair{"memory.pressure", "some total=1\n"},
                                   {"io.pressure", "some total=1\n"},
                                   {"io.stat", "8:0 rbytes=4096 wbytes=0\n"},
                                   {"pids.current", "2\n"}}) {
    AwaitTurn();
    host.Cgroup("lab/a", {{file, text}});
    EXPECT_TRUE(ShowsAtOnce()) << file;
  }
}

TEST_F(LazyBreakdown, WithoutPressureFilesItNeverWaits) {
  host.Remove("sys/fs/cgroup/lab/a/memory.pressure");
  for (int tick = 0; tick < 3; ++tick) EXPECT_TRUE(ShowsAtOnce());
}

TEST_F(LazyBreakdown, LateCountersKeepTheirTotals) {
  const auto set_faults = [&](int faults) {
    host.Cgroup("lab/a", {{"memory.stat", fmt::format("anon 0\nfile 0\npgmajfault {}\n", faults)}});
  };
  set_faults(0);
  Work(0);
  for (int tick = 1; tick <= 9; ++tick) {
    set_faults(tick);
    Work();
  }
  EXPECT_EQ(Sql("select round(sum(major_faults_per_s * interval_s)) from samples"), "9.0");
}

TEST(LazyBreakdownOnV1, LimitThatIsLiftedFromAParentDoesNotLingerInARestingChild) {
  FakeRecorder recorder;
  recorder.options.lazy = true;
  const std::string none = "9223372036854771712\n";
  const auto limit_parent = [&](const std::string& limit) {
    recorder.host.Cgroup("memory/lab", {{"memory.limit_in_bytes", limit}});
    recorder.host.Cgroup("memory/lab/a", {{"memory.stat", "hierarchical_memory_limit " + limit}});
  };
  recorder.host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", "0\n"}});
  recorder.host.Cgroup("memory/lab/a",
                       {{"memory.usage_in_bytes", "4096\n"}, {"memory.limit_in_bytes", none}});
  limit_parent("8192\n");
  for (int tick = 0; tick < 8; ++tick) {
    EXPECT_EQ(recorder.Tick().containers.at(0).limits->memory_bytes.in_effect, 8192);
  }
  limit_parent(none);
  EXPECT_EQ(recorder.Tick().containers.at(0).limits->memory_bytes.state, LimitState::kUnlimited);
}

}  // namespace
}  // namespace headroom
