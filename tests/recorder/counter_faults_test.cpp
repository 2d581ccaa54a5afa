#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class CounterFaults : public testing::Test, public FakeRecorder {
 protected:
  void SetCpuUs(int64_t cpu_us) const {
    host.Cgroup("lab/a", {{"cpu.stat", fmt::format("usage_usec {}\n", cpu_us)}});
  }
  // The CPU microseconds of each sample, for the counter's readings at successive ticks.
  std::string GainsFor(std::initializer_list<int64_t> readings_us) {
    host.AddV2Cgroup("lab/a");
    for (const int64_t reading_us : readings_us) {
      reading_us < 0 ? host.Remove("sys/fs/cgroup/lab/a/cpu.stat") : SetCpuUs(reading_us);
      Tick();
    }
    return Sql(
        "select group_concat(coalesce(cast(round(cpu_core_seconds * 1e6) as int), 'null'), ' ')"
        " from samples");
  }
};

TEST_F(CounterFaults, FirstSampleOfARunningContainerHasGaugesAndNoRates) {
  host.AddV2Cgroup("lab/a", {{"cpu.stat", "usage_usec 9000000\n"}});
  Tick();
  EXPECT_EQ(Sql("select cpu_cores_last is null, cpu_cores_mean is null, memory_bytes_mean, samples"
                " from container_status"),
            "1|1|1048576.0|1");
  SetCpuUs(9500000);
  Tick();
  EXPECT_EQ(Sql("select cpu_cores_mean from container_status"), "0.5");
}

TEST_F(CounterFaults, ContainerBornSinceTheLastTickCountsFromZero) {
  host.AddV2Cgroup("lab/old");
  Tick();
  host.AddV2Cgroup(
      "lab/a", {{"cpu.stat", "usage_usec 300000\n"}, {"io.stat", "8:0 rbytes=4096 wbytes=0\n"}});
  Tick();
  EXPECT_EQ(Sql("select cpu_cores, disk_read_bytes_per_s from samples where name = 'a'"),
            "0.3|4096.0");
  EXPECT_EQ(Sql("select detail ->> 'already_running' from events where kind = 'start'"), "1\n0");
}

TEST_F(CounterFaults, RecreatedCgroupIsANewRun) {
  host.AddV2Cgroup("lab/a", {{"cpu.stat", "usage_usec 9000000\n"}});
  Tick();
  for (const std::string usage : {"usage_usec 1000\n", "usage_usec 9500000\n"}) {
    host.RemoveCgroup("lab/a");
    host.AddV2Cgroup("lab/a", {{"cpu.stat", usage}});
    Tick();
  }
  EXPECT_EQ(Sql("select count(distinct container_id), sum(state = 'running') from containers"),
            "3|1");
  // 9.5 CPU seconds cannot be from the last second on four CPUs.
  EXPECT_EQ(Sql("select quote(cpu_cores) from samples"), "NULL\n0.001\nNULL");
}

TEST_F(CounterFaults, RecreatedCgroupIsANewRunOnAFileSystemThatReusesInodes) {
  host.AddV2Cgroup("lab/a", {{"cpu.stat", "usage_usec 9000000\n"}});
  Tick();
  host.Remove("sys/fs/cgroup/lab/a");
  host.AddV2Cgroup("lab/a", {{"cpu.stat", "usage_usec 9500000\n"}});
  Tick();
  EXPECT_EQ(Sql("select state from containers"), "exited\nrunning");
}

TEST_F(CounterFaults, DecreaseCostsOneInterval) {
  EXPECT_EQ(GainsFor({100000, 500, 600, 700}), "null null 100 100");
}

TEST_F(CounterFaults, ReturnFromADipIsNoSpike) {
  EXPECT_EQ(GainsFor({9000000, 9000100, 0, 0, 9000400, 9000500}), "null 100 null 0 null 100");
}

TEST_F(CounterFaults, CounterThatVanishesForATickIsNoSpike) {
  EXPECT_EQ(GainsFor({1000, 2000, -1, 4000, 5000}), "null 1000 null null 1000");
  EXPECT_EQ(Sql("select count(memory_bytes) from samples"), "5");
}

TEST_F(CounterFaults, NothingIsCarriedAcrossABoot) {
  host.AddV2Cgroup("lab/a");
  host.Write("proc/1/net/dev", NetDev({{"eth0", 3000000000, 0}}));
  Tick();
  Restart();
  host.Write("proc/sys/kernel/random/boot_id", "boot-2\n");
  host.Write("proc/1/net/dev", NetDev({{"eth0", 100, 0}}));
  Tick(kMinuteMs);
  EXPECT_EQ(Sql("select count(net_rx_bytes_per_s) from node_samples"), "0");
  EXPECT_EQ(Sql("select state from containers"), "exited\nrunning");
  EXPECT_EQ(
      Sql("select detail ->> 'reason', detail ->> 'duration_s' from events where kind = 'gap'"),
      "reboot|59");
}

TEST_F(CounterFaults, RestartOfTheRecorderContinuesTheRun) {
  host.AddV2Cgroup("lab/a");
  host.AddV2Cgroup("lab/b");
  Tick();
  Restart();
  SetCpuUs(50000000);
  host.RemoveCgroup("lab/b");
  Tick(kMinuteMs);
  EXPECT_EQ(Sql("select name, samples, quote(cpu_core_seconds), ended from containers order by 1"),
            "a|2|NULL|\nb|1|NULL|2026-03-01 00:00:01");
  EXPECT_EQ(Sql("select count(*) from limits"), "2");
  EXPECT_EQ(Sql("select detail ->> 'reason' from events where kind = 'gap'"), "stopped");
}

TEST_F(CounterFaults, QuickRestartCoversNoTimeTwice) {
  host.AddV2Cgroup("lab/a");
  Tick();
  Restart();
  Tick(200);
  EXPECT_EQ(Sql("select interval_s from samples"), "1.0\n0.2");
}

TEST_F(CounterFaults, SuspendIsAGapAndRatesUseTheTimeAwake) {
  host.AddV2Cgroup("lab/a");
  Tick();
  clock.now.unix_ms += 11 * kHourMs;
  clock.now.boot_ms += 11 * kHourMs;
  SetCpuUs(5000000);
  Tick(10 * kSecondMs);
  Tick(10 * kMinuteMs);
  EXPECT_EQ(Sql("select time, cpu_cores_mean from samples_5m where cpu_core_seconds > 0"),
            "2026-03-01 11:05:00|0.5");
  EXPECT_EQ(Sql("select kind, detail ->> 'reason', detail ->> 'duration_s' from events where name "
                "is null"),
            "gap|suspend|39600");
}

TEST_F(CounterFaults, ClockSteppedBackOverwritesNothing) {
  host.AddV2Cgroup("lab/a");
  for (int tick = 0; tick < 4; ++tick) {
    if (tick == 2) clock.now.unix_ms -= 20 * kSecondMs;
    SetCpuUs(tick * 1000000L);
    Tick(10 * kSecondMs);
  }
  EXPECT_EQ(
      Sql("select count(*), count(distinct time), min(cpu_cores), max(cpu_cores) from samples"),
      "4|2|0.1|0.1");
  EXPECT_EQ(Sql("select detail ->> 'step_s' from events where kind = 'clock_step'"), "-20");
}

TEST(IntervalMeter, AbsorbsJitterWithoutLosingTime) {
  IntervalMeter meter;
  EXPECT_EQ(meter.ElapsedMs(5'003'000, 5000), 5000);
  EXPECT_EQ(meter.ElapsedMs(10'006'000, 5000), 5006);
  EXPECT_EQ(meter.ElapsedMs(15'005'000, 5000), 5000);
}

}  // namespace
}  // namespace headroom
