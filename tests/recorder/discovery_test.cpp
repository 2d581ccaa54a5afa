#include <gtest/gtest.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class CgroupDiscovery : public testing::Test, public FakeRecorder {
 protected:
  [[nodiscard]] std::string Names() const {
    return Sql("select group_concat(name, ' ') from (select name from containers order by 1)");
  }
  void AddV1Memory(const std::string& path) const {
    host.Cgroup("memory/" + path,
                {{"memory.usage_in_bytes", "4096\n"}, {"memory.stat", "total_inactive_file 0\n"}});
  }
};

TEST_F(CgroupDiscovery, FindsDockerAndServicesWithoutFlags) {
  options.cgroups.clear();
  host.AddV2Cgroup("docker/" + std::string(64, 'a'));
  host.AddV2Cgroup("system.slice/docker-" + std::string(64, 'b') + ".scope");
  host.AddV2Cgroup("system.slice/nginx.service");
  host.AddV2Cgroup("system.slice/boot.mount");
  host.AddV2Cgroup("lab/other");
  Tick();
  EXPECT_EQ(Names(), "aaaaaaaaaaaa bbbbbbbbbbbb nginx.service");
}

TEST_F(CgroupDiscovery, ExcludesByPathOrLastPart) {
  options.cgroups = {"**/job-*"};
  options.excludes = {"b/*", "*.service"};
  for (const char* path : {"job-1", "a/deep/job-2", "b/job-3", "system.slice/cron.service"})
    host.AddV2Cgroup(path);
  Tick();
  EXPECT_EQ(Names(), "job-1 job-2");
}

TEST_F(CgroupDiscovery, JoinsV1PathsThatDifferThroughAMember) {
  host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", "0\n"}, {"cgroup.procs", "42\n"}});
  AddV1Memory("session/lab/a");
  host.AddProcess(42, "3:memory:/session/lab/a\n2:cpuacct:/lab/a\n");
  options.cgroups = {"**/lab/*"};
  Tick();
  EXPECT_EQ(Sql("select name, memory_bytes_max, pid from containers"), "a|4096.0|42");
}

TEST_F(CgroupDiscovery, JoinsThemOnceAMemberArrives) {
  host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", "0\n"}});
  AddV1Memory("session/lab/a");
  for (int tick = 0; tick < 6; ++tick) Tick();
  host.AddProcess(42, "3:memory:/session/lab/a\n2:cpuacct:/lab/a\n");
  host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", "1000000\n"}, {"cgroup.procs", "42\n"}});
  Tick();
  Tick();
  EXPECT_EQ(Sql("select memory_bytes_last from container_status"), "4096.0");
}

TEST_F(CgroupDiscovery, RuntimesHelperGivesWayToTheRealFirstProcess) {
  host.AddV2Cgroup("lab/other");
  Tick();
  host.AddV2Cgroup("lab/a", {{"cgroup.procs", "41\n"}});
  host.AddProcess(41, "0::/lab/a\n");
  for (int tick = 0; tick < 8; ++tick) Tick();
  host.Remove("proc/41");
  host.AddProcess(42, "0::/lab/a\n", "net:[2]");
  host.Write("proc/42/net/dev", NetDev({{"eth0", 700, 0}}));
  host.Cgroup("lab/a", {{"cgroup.procs", "42\n"}});
  Tick();
  EXPECT_EQ(Sql("select pid, net_rx_bytes from containers where name = 'a'"), "42|700");
}

TEST_F(CgroupDiscovery, CgroupSharedWithOthersIsNotTheContainers) {
  host.Cgroup("cpuacct/lab/a", {{"cpuacct.usage", "0\n"}, {"cgroup.procs", "42\n"}});
  AddV1Memory("session");
  host.Cgroup("memory/session", {{"cgroup.procs", "42\n43\n"}});
  host.AddProcess(42, "3:memory:/session\n2:cpuacct:/lab/a\n");
  Tick();
  EXPECT_EQ(Sql("select quote(memory_bytes) from samples"), "NULL");
}

TEST_F(CgroupDiscovery, HybridTakesPressureFromTheUnifiedTree) {
  AddV1Memory("lab/a");
  for (const std::string total : {"100", "250100"}) {
    host.Cgroup("unified/lab/a", {{"memory.pressure", "some avg10=0.00 total=" + total +
                                                          "\nfull avg10=0.00 total=1\n"}});
    Tick();
  }
  EXPECT_EQ(Sql("select memory_bytes_last, memory_pressure_ratio_last from container_status"),
            "4096.0|0.25");
}

TEST_F(CgroupDiscovery, PathsOutsideTheReadersNamespaceDoNotHideAContainer) {
  const std::string scope = "docker-" + std::string(64, 'c') + ".scope";
  host.AddV2Cgroup("system.slice/" + scope, {{"cgroup.procs", "0\n42\n"}});
  host.AddProcess(42, "0::/../" + scope + "\n");
  Tick();
  EXPECT_EQ(Sql("select runtime, pid from containers"), "docker|42");
}

TEST_F(CgroupDiscovery, UnreadablePressureOrAPipeInAFilesPlaceCostsOnlyThatField) {
  host.AddV2Cgroup("lab/a");
  std::filesystem::create_directory(host / "sys/fs/cgroup/lab/a/cpu.pressure");
  ASSERT_EQ(mkfifo((host / "sys/fs/cgroup/lab/a/io.pressure").c_str(), 0644), 0);
  Tick();
  Tick();
  EXPECT_EQ(Sql("select count(cpu_pressure_ratio), count(io_pressure_ratio), count(cpu_cores), "
                "count(memory_bytes) from samples"),
            "0|0|1|2");
}

TEST_F(CgroupDiscovery, NameThatIsNotUtf8IsStoredAsValidText) {
  host.AddV2Cgroup("lab/caf\xe9");
  Tick();
  EXPECT_EQ(Names(), "caf\xef\xbf\xbd");
}

}  // namespace
}  // namespace headroom
