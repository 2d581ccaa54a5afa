#include <gtest/gtest.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class LimitFaults : public testing::Test, public FakeRecorder {};

TEST_F(LimitFaults, GiantNumbersMeanUnlimitedAndUnlimitedIsNotUnknown) {
  host.Cgroup("memory/lab/a", {{"memory.limit_in_bytes", "18446744073709551615\n"}});
  host.Cgroup("memory/lab/b", {{"memory.limit_in_bytes", "9223372036854771712\n"}});
  host.Cgroup("memory/lab/c", {{"memory.limit_in_bytes", "lots\n"}});
  host.Cgroup("cpu/lab/a", {{"cpu.cfs_quota_us", "-1\n"}, {"cpu.cfs_period_us", "100000\n"}});
  Tick();
  EXPECT_EQ(Sql("select memory_limit_state, cpu_limit_state from limits order by name"),
            "unlimited|unlimited\nunlimited|unknown\nunknown|unknown");
  EXPECT_EQ(Sql("select quote(sum(memory_limit_bytes)), quote(sum(cpu_limit_cores)) from limits"),
            "NULL|NULL");
}

TEST_F(LimitFaults, LimitOnAParentIsInheritedAndCountsOnce) {
  host.AddV2Cgroup("lab/a");
  host.AddV2Cgroup("lab/b", {{"memory.max", "1073741824\n"}, {"cpu.max", "50000 100000\n"}});
  host.Cgroup("lab", {{"memory.max", "536870912\n"}, {"cpu.max", "200000 100000\n"}});
  Tick();
  EXPECT_EQ(Sql("select memory_limit_bytes, memory_limit_state, memory_limit_cgroup, "
                "allocated_memory_bytes,"
                " cpu_limit_cores, cpu_limit_state from limits order by name"),
            "536870912|inherited|/lab||2.0|inherited\n536870912|inherited|/lab|1073741824|0.5|set");
  EXPECT_EQ(
      Sql("select sum(bytes) from (select distinct coalesce(memory_limit_cgroup, container_id),"
          " memory_limit_bytes as bytes from limits)"),
      "536870912");
}

TEST_F(LimitFaults, V1LimitAboveTheVisibleTreeIsInherited) {
  host.Cgroup("memory/lab/a", {{"memory.limit_in_bytes", "9223372036854771712\n"},
                               {"memory.stat", "hierarchical_memory_limit 4096\n"}});
  Tick();
  EXPECT_EQ(Sql("select memory_limit_bytes, memory_limit_state from limits"), "4096|inherited");
}

TEST_F(LimitFaults, OlderSamplesKeepTheLimitTheyHad) {
  host.AddV2Cgroup("lab/a", {{"memory.max", "2097152\n"}});
  Tick();
  host.Cgroup("lab/a", {{"cpu.max", "20000 100000\n"}});
  Tick();
  host.Cgroup("lab/a", {{"memory.max", "4194304\n"}});
  Tick();
  Tick();
  EXPECT_EQ(Sql("select memory_used_ratio, cpu_limit_cores from samples"),
            "0.5|\n0.5|0.2\n0.25|0.2\n0.25|0.2");
  EXPECT_EQ(Sql("select valid_from, valid_to is null, duration_s from limits where "
                "memory_limit_bytes = 4194304"),
            "2026-03-01 00:00:02|1|2.0");
  EXPECT_EQ(Sql("select time, detail ->> 'previous_memory_limit_bytes' from events where kind = "
                "'resize'"),
            "2026-03-01 00:00:02|\n2026-03-01 00:00:03|2097152");
}

TEST_F(LimitFaults, LimitThatIsUnreadableForOneTickIsNoResize) {
  host.AddV2Cgroup("lab/a", {{"memory.max", "2097152\n"}});
  Tick();
  host.Remove("sys/fs/cgroup/lab/a/memory.max");
  Tick();
  host.Cgroup("lab/a", {{"memory.max", "2097152\n"}});
  Tick();
  EXPECT_EQ(Sql("select count(*) from limits"), "1");
}

TEST_F(LimitFaults, WeightIsStoredAsItIsAndMakesNoRequest) {
  host.AddV2Cgroup("lab/a", {{"cpu.weight", "100\n"}});
  Tick();
  EXPECT_EQ(Sql("select cpu_weight, cpu_request_cores is null, allocation_basis from limits"),
            "100|1|none");
}

TEST_F(LimitFaults, QuotaIsDividedByItsOwnPeriod) {
  host.Cgroup("cpu,cpuacct/lab/a",
              {{"cpu.cfs_quota_us", "1000000\n"}, {"cpu.cfs_period_us", "500000\n"}});
  Tick();
  EXPECT_EQ(Sql("select cpu_limit_cores from limits"), "2.0");
}

TEST_F(LimitFaults, CpusetIsALimitOnlyWhenNarrowerThanTheMachine) {
  host.AddV2Cgroup("lab/all", {{"cpuset.cpus.effective", "0-3\n"}});
  host.AddV2Cgroup("lab/pinned", {{"cpuset.cpus.effective", "0,2\n"}});
  host.AddV2Cgroup("lab/quota",
                   {{"cpuset.cpus.effective", "0-2\n"}, {"cpu.max", "150000 100000\n"}});
  host.AddV2Cgroup("pen/kept", {{"cpuset.cpus.effective", "3\n"}});
  host.Cgroup("pen", {{"cpuset.cpus.effective", "3\n"}});
  options.cgroups.emplace_back("pen/*");
  Tick();
  EXPECT_EQ(Sql("select name, cpu_limit_cores, cpu_limit_state from limits order by 1"),
            "all||unlimited\nkept|1.0|inherited\npinned|2.0|set\nquota|1.5|set");
}

TEST_F(LimitFaults, UnitWithoutTheCpuControllerIsUnlimited) {
  host.AddV2Cgroup("system.slice/a.service", {{"cgroup.controllers", "cpuset memory pids\n"}});
  host.Remove("sys/fs/cgroup/system.slice/a.service/cpu.max");
  Tick();
  EXPECT_EQ(Sql("select cpu_limit_state from limits"), "unlimited");
}

TEST_F(LimitFaults, OnlyOnlineCpusCountAndHotPlugIsFollowed) {
  host.Cgroup("cpuacct/lab/a",
              {{"cpuacct.usage", "0\n"}, {"cpuacct.usage_percpu", std::string(240, '0')}});
  host.Write("sys/devices/system/cpu", {{"online", "0-3\n"}, {"possible", "0-239\n"}});
  Tick();
  host.Write("sys/devices/system/cpu/online", "0-5\n");
  host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", "1500000000\n"}});
  Tick();
  EXPECT_EQ(Sql("select total_cpu_cores, total_vcores from node_samples"), "4.0|4.0\n6.0|6.0");
  EXPECT_EQ(Sql("select max(cpu_cores), (select count(*) from events where kind = 'node_resize') "
                "from samples"),
            "1.5|1");
}

TEST_F(LimitFaults, VcoresUsedFollowTheNodesVcores) {
  host.Write("sys/devices/system/cpu/online", "0-7\n");
  options.node_grant = {.memory_bytes = 1536 * kMiB, .vcores = 16};
  host.AddV2Cgroup("lab/a");
  Tick();
  host.Cgroup("lab/a", {{"cpu.stat", "usage_usec 1000000\n"}});
  Tick();
  EXPECT_EQ(Sql("select vcores_used_last from container_status"), "2.0");
  EXPECT_EQ(Sql("select total_gb, allocatable_memory_bytes, total_memory_bytes from nodes"),
            "1|1610612736|17179869184");
}

}  // namespace
}  // namespace headroom
