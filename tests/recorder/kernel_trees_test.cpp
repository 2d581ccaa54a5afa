// Cgroup trees from other projects' tests, with the values that those tests assert.

#include <gtest/gtest.h>

#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

class KernelTrees : public testing::Test, public FakeRecorder {
 protected:
  void SetUp() override {
    if (OutsideTestData("kernel").empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA has no kernel trees";
  }

  // Copies a folder of an archive to a path below the cgroup mount.
  void Plant(const std::string& folder, const std::string& path,
             const std::string& archive = "public-trees") const {
    const TempDir unpacked;
    ASSERT_EQ(RunProcess({"tar", "-xf", OutsideTestData("kernel/" + archive + ".tar.xz"), "-C",
                          unpacked.path(), "--wildcards", "*" + folder})
                  .status,
              0);
    fs::create_directories(host / ("sys/fs/cgroup/" + path));
    fs::copy(unpacked / folder, host / ("sys/fs/cgroup/" + path),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }

  // A tree that appears between two ticks counts from zero, so its counters become its totals. The
  // interval is long enough for all its CPU time to be possible.
  void Record(const std::string& folder, const std::string& glob,
              std::initializer_list<std::string> hierarchies) {
    options.cgroups = {glob};
    host.Cgroup("", Files{});
    for (const std::string& hierarchy : hierarchies) host.Cgroup(hierarchy, Files{});
    Tick();
    Plant(folder, "");
    Tick(kDayMs);
  }

  [[nodiscard]] std::string Of(const std::string& name, const std::string& columns) const {
    return Sql("select " + columns + " from samples where name like '" + name + "%'");
  }
  [[nodiscard]] std::string At(const std::string& folder, const std::string& columns) const {
    return Sql("select " + columns +
               " from samples where container_id in"
               " (select container_id from containers where cgroup like '%/" +
               folder + "')");
  }
};

TEST_F(KernelTrees, ElasticDocker) {
  Record("elastic/docker/sys/fs/cgroup", "none",
         {"cpu", "cpuacct", "memory", "blkio", "cpuset", "system.slice"});
  EXPECT_EQ(Of("b29faf21",
               "cpu_core_seconds, round(cpu_system_cores * interval_s, 6), cpu_periods, "
               "cpu_throttled_periods,"
               " cpu_limit_state, cpu_weight"),
            "95.996653|7.73|769021|1046|unlimited|1024");
  EXPECT_EQ(Of("b29faf21",
               "memory_usage_bytes, memory_peak_bytes, memory_anon_bytes, memory_file_bytes,"
               " memory_usage_bytes - memory_bytes, memory_limit_state, disk_read_bytes, "
               "disk_write_bytes"),
            "295997440.0|298532864.0|230662144.0|65101824.0|40108032.0|unlimited|1648128|0");
  // With nothing to say that one of its two disks lies on the other, both count.
  EXPECT_EQ(
      Of("1c8fa019",
         "cpu_core_seconds, round(cpu_system_cores * interval_s, 6), cpu_periods, "
         "cpu_throttled_periods,"
         " cpu_limit_state, cpu_weight, memory_usage_bytes, disk_read_bytes, disk_write_bytes"),
      "26772.130245|5793.060316|1|4|unlimited|100|9125888.0|1536|8192");
}

TEST_F(KernelTrees, ElasticUbuntuService) {
  Record("elastic/ubuntu1804/sys/fs/cgroup", "none", {"unified", "memory", "blkio"});
  EXPECT_EQ(Sql("select cgroup from containers"), "/system.slice/networkd-dispatcher.service");
}

TEST_F(KernelTrees, CgroupExporterV1) {
  options.cgroups = {"slurm/*/job_*", "torque/*", "user.slice/*"};
  host.Write("sys/devices/system/cpu/online", "0-47\n");
  for (const std::string controller : {"cpuacct", "memory", "cpuset"})
    host.Cgroup(controller, Files{});
  Tick();
  for (const std::string controller : {"cpuacct", "memory", "cpuset"}) {
    Plant("cgroup_exporter/fixtures/" + controller, controller);
  }
  Tick(kDayMs);
  const std::string columns =
      "cpu_core_seconds, memory_usage_bytes, memory_anon_bytes, memory_file_bytes, "
      "memory_limit_bytes";
  EXPECT_EQ(At("user-20821.slice", columns), "0.831825|27115520.0|5378048.0|2322432.0|68719476736");
  EXPECT_EQ(At("job_10", columns + ", cpu_limit_cores"),
            "0.00771|356352.0|311296.0|4096.0|2147483648|2.0");
  EXPECT_EQ(At("1182724.batch", columns + ", cpu_limit_cores"),
            "152995.785583|82553999360.0|82444320768.0|109678592.0|196755132416|40.0");
  EXPECT_EQ(Sql("select count(*) from containers where cgroup like '/slurm/%'"), "2");
}

TEST_F(KernelTrees, CgroupExporterV2) {
  options.cgroups = {"**/job_*", "user.slice/*"};
  host.Cgroup("", {{"cgroup.controllers", "cpu memory\n"}});
  Tick();
  for (const std::string slice : {"system.slice", "user.slice"})
    Plant("cgroup_exporter/fixtures/" + slice, slice);
  Tick(kDayMs);
  // What that project calls RSS on v2 includes the page cache.
  const std::string columns =
      "cpu_core_seconds, round(cpu_system_cores * interval_s, 6), memory_usage_bytes,"
      " memory_anon_bytes + memory_file_bytes, memory_limit_bytes";
  EXPECT_EQ(At("user-20821.slice", columns), "17.975873|2.705424|27115520.0|22626304.0|2147483648");
  EXPECT_EQ(At("job_4", columns + ", cpu_limit_cores"),
            "0.126686|0.077642|5660672.0|2777088.0|1835008000|1.0");
  EXPECT_EQ(Sql("select count(*) from containers where cgroup like '%/job_%'"), "1");
}

TEST_F(KernelTrees, NewRelicDockerV1) {
  Record("nri-docker/v1/cgroup", "docker/*",
         {"cpu", "cpuacct", "memory", "blkio", "cpuset", "pids"});
  EXPECT_EQ(Of("my-container",
               "cpu_throttled_periods, cpu_weight, memory_anon_bytes, memory_file_bytes,"
               " memory_limit_bytes, pids_limit, disk_read_bytes"),
            "2384|1024|11620352.0|2310144.0|104857600|8000|2387968");
}

TEST_F(KernelTrees, NewRelicDockerV2) {
  Record("nri-docker/v2/cgroup", "none", {"system.slice"});
  // That project subtracts memory from memory.swap.current, which on v2 is swap alone already.
  EXPECT_EQ(
      Of("containerd",
         "cpu_throttled_periods, memory_anon_bytes, memory_file_bytes, memory_limit_state,"
         " swap_bytes - memory_usage_bytes, pids, pids_limit, disk_read_bytes, disk_write_bytes"),
      "0|141561856.0|210780160.0|unlimited|1000000000.0|667.0|8000|135932|207296");
}

TEST_F(KernelTrees, CadvisorLimits) {
  for (const std::string controller : {"cpu", "cpuset", "memory", "pids"}) {
    Plant("cadvisor/cgroup_v1/test1/" + controller, controller + "/lab/v1");
  }
  Plant("cadvisor/cgroup_v2", "unified/lab");
  Tick();
  const std::string columns =
      "round(cpu_limit_cores * 100010), cpu_limit_state, memory_limit_bytes, memory_limit_state, "
      "pids_limit";
  EXPECT_EQ(Of("v1", columns + ", cpu_weight"), "20000.0|set|123456789|set|1027|1025");
  EXPECT_EQ(Of("test1", columns + ", cpu_weight"), "20000.0|set|123456789|set|1027|50");
  EXPECT_EQ(Of("test2", columns), "|unlimited||unlimited|");
}

TEST_F(KernelTrees, TwoInstantsOfLinux61) {
  host.Write("sys/devices/system/cpu/online", "0-1\n");
  Plant("v2-linux-6.1/t0/sys/fs/cgroup", "", "captures");
  Tick();
  Plant("v2-linux-6.1/t1/sys/fs/cgroup", "", "captures");
  Tick(10050);
  EXPECT_EQ(Sql("select name, round(cpu_cores_last, 2), cpu_limit_cores, "
                "round(cpu_throttled_ratio_last, 1), oom_kills_last"
                " from container_status order by 1"),
            "busy|0.47|1.5|0.0|0\noom|0.08|||1\nthrottled|0.2|0.2|1.0|0\nunlimited|0.03|||0");
}

}  // namespace
}  // namespace headroom
