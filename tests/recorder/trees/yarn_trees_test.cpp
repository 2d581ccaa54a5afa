#include <gtest/gtest.h>

#include "tests/recorder/trees/stated_process.h"
#include "tests/support/mock_server.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

class YarnPidFile : public NamingRecorder {
 protected:
  static constexpr const char* kId = "container_e17_1410901177871_0001_01_000005";

  YarnPidFile() {
    options.yarn_local_dirs = {"/disk1", host / "disk2"};
    host.Write("disk1/nmPrivate", Files{});
    host.Write("disk2/nmPrivate", Files{});
    host.AddV2Cgroup("unrelated");
  }
  static std::string PidFile(const std::string& disk = "disk1") {
    return fmt::format("{0}/nmPrivate/application_1410901177871_0001/{1}/{1}.pid", disk, kId);
  }
  void Launch(const StatedProcess& root, const std::string& disk = "disk1") const {
    root.WriteTo(host);
    host.Write(PidFile(disk), fmt::format("{}\n", root.pid));
  }
  void AddYarnCgroup(Files files) const {
    host.AddV2Cgroup(std::string("hadoop-yarn/") + kId, files);
  }
};

TEST_F(YarnPidFile, ContainerIsSampledAsATreeUntilItsExitCode) {
  Launch({1234, 1, 1234, 8192, 1, 500});
  StatedProcess{1300, 1234, 1234, 4096, 2}.WriteTo(host);
  Tick();
  StatedProcess{1234, 1, 1234, 8192, 1, 550}.WriteTo(host);
  Tick();
  EXPECT_EQ(Sql("select name, runtime, pid, memory_basis, labels ->> 'application', state"
                " from containers"),
            std::string(kId) + "|yarn|1234|rss|application_1410901177871_0001|running");
  EXPECT_EQ(Sql("select quote(cpu_cores), vmem_bytes, pids from samples"),
            "NULL|12288.0|2.0\n0.5|12288.0|2.0");
  host.Remove("proc/1234");
  host.Write(PidFile() + ".exitcode", "143\n");
  Tick();
  Tick();
  EXPECT_EQ(Sql("select state, exit_code, samples from containers"), "exited|143|2");
}

TEST_F(YarnPidFile, TreeIsHeldToTheLimitsThatTheNodeManagerTells) {
  MockServer node_manager;
  node_manager.Serve("/ws/v1/node/info", R"({"nodeInfo": {}})");
  node_manager.Serve("/ws/v1/node/containers",
                     fmt::format(R"({{"containers": {{"container": [{{"id": "{}",
                         "totalMemoryNeededMB": 1024, "totalVCoresNeeded": 10}}]}}}})",
                                 kId));
  options.naming.yarn_node_manager = ServerUrl::Parse(node_manager.url());
  Launch({1234, 1, 1234, 3'000'000'000});
  EXPECT_TRUE(
      Becomes("select detail ->> 'resource', detail ->> 'limit_bytes' from events"
              " where kind = 'over_limit'",
              "vmem|2254857728"));
  EXPECT_EQ(Sql("select memory_limit_bytes = 1 << 30, vcores = 10 from container_status"), "1|1");
}

TEST_F(YarnPidFile, ExitCodeMayComeAfterTheEnd) {
  Launch({1234}, "disk2");
  Tick();
  host.Remove("proc/1234");
  Tick();
  EXPECT_EQ(Sql("select state, quote(exit_code) from containers"), "exited|NULL");
  host.Write(PidFile("disk2") + ".exitcode", "1");
  Tick();
  EXPECT_EQ(Sql("select detail ->> 'exit_code' from events where kind = 'exit'"), "1");
}

TEST_F(YarnPidFile, RelaunchIsANewRunThatCountsFromZero) {
  Launch({1234});
  Tick();
  host.Remove("proc/1234");
  Launch({.pid = 4321, .user = 30, .start = (clock.now.boot_ms + 500) / 10});
  Tick();
  EXPECT_EQ(Sql("select pid, state, quote(cpu_core_seconds) from containers order by pid"),
            "1234|exited|NULL\n4321|running|0.3");
}

TEST_F(YarnPidFile, RunOutlastsAClockStepAndARestartOfTheRecorder) {
  Launch({1234});
  Tick();
  clock.now.unix_ms += kHourMs;
  Tick();
  Restart();
  Tick();
  EXPECT_EQ(Sql("select count(*), state, samples from containers"), "1|running|3");
}

TEST_F(YarnPidFile, FilesThatNameNoLivingLaunchAreIgnored) {
  StatedProcess{1234}.WriteTo(host);
  host.Write(PidFile() + ".tmp", "1234");
  Tick();
  for (const char* text : {"", "junk", "-1234", "1", "99999"}) {
    host.Write(PidFile(), text);
    Tick();
  }
  host.Write(PidFile(), "1234");
  host.Write(PidFile() + ".exitcode", "0");
  Tick();
  EXPECT_EQ(Sql("select count(*) from containers"), "0");
}

TEST_F(YarnPidFile, TreeWithinARecordedCgroupHasThatAsItsParent) {
  host.AddV2Cgroup("lab/nodemanager");
  host.AddProcess(1234, "0::/lab/nodemanager\n");
  Launch({1234});
  Tick();
  EXPECT_EQ(
      Sql("select p.name from containers c join containers p on p.container_id = c.parent_id"),
      "nodemanager");
}

TEST_F(YarnPidFile, ContainerWithACgroupIsRecordedOnceAndGetsItsExitCode) {
  AddYarnCgroup({{"cgroup.procs", "1234\n1300\n"}});
  Launch({1234, 1, 1234, 8192});
  StatedProcess{1300, 1234, 1234, 4096}.WriteTo(host);
  Tick();
  host.RemoveCgroup(std::string("hadoop-yarn/") + kId);
  Tick();
  host.Write(PidFile() + ".exitcode", "137");
  Tick();
  EXPECT_EQ(Sql("select memory_basis, state, exit_code from containers"), "working_set|exited|137");
  EXPECT_EQ(Sql("select vmem_bytes from samples"), "12288.0");
}

TEST_F(YarnPidFile, CgroupOverItsLimitHasAPeriod) {
  AddYarnCgroup({{"memory.max", "1000000\n"}, {"memory.current", "1500000\n"}});
  Tick();
  EXPECT_EQ(Sql("select count(*) from events where kind = 'over_limit'"), "0");
  Tick();
  host.Cgroup(std::string("hadoop-yarn/") + kId, {{"memory.current", "4096\n"}});
  Tick();
  EXPECT_EQ(Sql("select kind, detail ->> 'resource' from events where kind like '%limit'"),
            "over_limit|memory\nwithin_limit|memory");
}

TEST_F(YarnPidFile, OtherCgroupsGetVmemOnlyOnRequest) {
  host.AddV2Cgroup("lab/a", {{"cgroup.procs", "77\n"}});
  StatedProcess{77, 1, 77, 8192}.WriteTo(host);
  Tick();
  Restart();
  options.vmem = true;
  Tick();
  EXPECT_EQ(Sql("select quote(vmem_bytes) from samples"), "NULL\n8192.0");
}

}  // namespace
}  // namespace headroom
