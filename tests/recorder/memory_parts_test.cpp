// The metrics from which a post-mortem tells its causes apart.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

constexpr const char* kNewestPartsSql =
    "SELECT memory_shmem_bytes, memory_kernel_bytes, memory_kernel_reclaimable_bytes, "
    "major_faults_per_s, refaults_per_s,"
    " cpu_throttled_seconds, memory_high_events, forks_refused FROM samples ORDER BY unix_ms DESC "
    "LIMIT 1";

void WriteV2Counters(const FakeHost& host, const std::string& memory_stat, int count) {
  host.Cgroup("lab/a",
              {{"memory.stat", fmt::format(fmt::runtime(memory_stat), count)},
               {"cpu.stat", fmt::format("usage_usec {0}\nthrottled_usec {0}00000\n", count)},
               {"memory.events", fmt::format("low 0\nhigh {}\nmax 99\noom 0\noom_kill 0\n", count)},
               {"pids.events", fmt::format("max {}\n", count)}});
}

TEST(MemoryParts, OnCgroupV2OldAndNew) {
  for (const char* memory_stat :
       {"anon 1\nfile 9\nkernel 8192\nkernel_stack 4096\nsock 4096\nshmem 16384\nslab_reclaimable "
        "1024\nslab 4096\n"
        "workingset_refault_anon 77\nworkingset_refault_file {0}0\npgfault 5\npgmajfault {0}\n",
        "anon 1\nfile 9\nkernel_stack 4096\nslab 4096\nsock 4096\nshmem 16384\nslab_reclaimable "
        "1024\npgmajfault {0}\nworkingset_refault {0}0\n"}) {
    FakeRecorder recorder;
    recorder.host.AddV2Cgroup("lab/a");
    for (const int count : {1, 5}) {
      WriteV2Counters(recorder.host, memory_stat, count);
      recorder.Tick(2 * kSecondMs);
    }
    EXPECT_EQ(recorder.Sql(kNewestPartsSql), "16384.0|12288.0|1024.0|2.0|20.0|0.4|4|4");
  }
}

TEST(MemoryParts, OnCgroupV1) {
  FakeRecorder recorder;
  for (const int count : {1, 5}) {
    recorder.host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", std::to_string(count)}});
    recorder.host.Cgroup(
        "cpu/lab/a",
        {{"cpu.stat",
          fmt::format("nr_periods 9\nnr_throttled 1\nthrottled_time {}00000000\n", count)}});
    recorder.host.Cgroup("pids/lab/a",
                         {{"pids.current", "1"}, {"pids.events", fmt::format("max {}\n", count)}});
    recorder.host.Cgroup(
        "memory/lab/a",
        {{"memory.usage_in_bytes", "65536"},
         {"memory.kmem.usage_in_bytes", "8192"},
         {"memory.stat", fmt::format("shmem 0\ntotal_shmem 16384\ntotal_workingset_refault_file "
                                     "{0}0\ntotal_pgmajfault {0}\n",
                                     count)}});
    recorder.Tick(2 * kSecondMs);
  }
  EXPECT_EQ(recorder.Sql(kNewestPartsSql), "16384.0|8192.0||2.0|20.0|0.4||4");
}

TEST(MemoryParts, WhatCanBeDroppedDoesNotCountAsUnreclaimable) {
  using enum Metric;
  Amounts amounts;
  const auto unreclaimable = [&] {
    return UnreclaimableBytes([&](Metric metric) { return amounts.Get(metric); });
  };
  amounts.Set(kMemory, 1000.0);
  EXPECT_EQ(unreclaimable(), 1000);
  for (const auto& [metric, bytes] : {std::pair(kMemoryAnon, 100.0),
                                      {kMemoryFile, 600},
                                      {kMemoryShmem, 50},
                                      {kMemoryKernel, 300}})
    amounts.Set(metric, bytes);
  EXPECT_EQ(unreclaimable(), 150);
  amounts.Set(kMemoryKernelReclaimable, 280.0);
  EXPECT_EQ(unreclaimable(), 170);
  amounts.Set(kMemory, 120.0);
  EXPECT_EQ(unreclaimable(), 120);
}

}  // namespace
}  // namespace headroom
