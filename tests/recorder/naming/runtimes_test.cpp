#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

using RuntimesThread = NamingRecorder;

std::string PodmanList(char digit, std::string_view name) {
  return fmt::format(R"([7, {{"id": "{}", "names": ["{}"],
      "metadata": "{{\"image-name\":\"quay.io/app:1\",\"name\":\"old\"}}"}}])",
                     HexId(digit), name);
}

TEST_F(RuntimesThread, PodmanHasItsLimitsOnCrunsChildAndNoConmon) {
  const std::string scope = "machine.slice/libpod-" + HexId('a') + ".scope";
  host.AddV2Cgroup(scope);
  host.AddV2Cgroup(scope + "/container", {{"memory.max", "4096\n"}});
  host.AddV2Cgroup("machine.slice/libpod-conmon-" + HexId('a') + ".scope");
  host.Write("etc/containers/storage.conf", "# graphroot = \"/no\"\ngraphroot = \"/srv/c\" # x\n");
  host.Write("srv/c/overlay-containers/containers.json", PodmanList('a', "web"));
  EXPECT_TRUE(Becomes("select runtime, name, image from containers", "podman|web|quay.io/app:1"));
  EXPECT_EQ(Sql("select memory_limit_bytes from container_status"), "4096");
}

TEST_F(RuntimesThread, PodmanIsThrottledOnCrunsChild) {
  const std::string scope = "machine.slice/libpod-" + HexId('a') + ".scope";
  host.AddV2Cgroup(scope);
  host.AddV2Cgroup(scope + "/container", {{"cpu.max", "50000 100000\n"}});
  Tick();
  host.Cgroup(scope + "/container", {{"cpu.stat", "nr_periods 10\nnr_throttled 4\n"}});
  Tick();
  EXPECT_EQ(Sql("select max(cpu_throttled_ratio) from samples"), "0.4");
}

TEST_F(RuntimesThread, LimitsThatTheRuntimesHelperSetsAreNoResize) {
  host.AddV2Cgroup("lab");
  Tick();
  int pid = 100;
  for (const std::string comm : {"runc:[0:PARENT]", "exe", "6", "crun", "slurmstepd", "app"}) {
    const std::string cgroup = fmt::format("lab/{}", ++pid);
    host.AddProcess(pid, "0::/" + cgroup);
    host.Write(
        fmt::format("proc/{}/stat", pid),
        fmt::format("{} ({}) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 9 4096 1\n", pid, comm));
    host.AddV2Cgroup(cgroup, {{"cgroup.procs", fmt::format("{}\n", pid)}});
    Tick();
    host.Cgroup(cgroup, {{"memory.max", "4096\n"}});
    Tick();
  }
  EXPECT_EQ(Sql("select name from events where kind = 'resize'"), "106");
  EXPECT_EQ(Sql("select count(*), sum(memory_limit_bytes = 4096) from limits"), "7|6");
}

TEST_F(RuntimesThread, LimitsOfAnEmptyCgroupThatCountsNoTasksAreNoResize) {
  host.AddV2Cgroup("lab");
  Tick();
  host.AddV2Cgroup("lab/job", {{"memory.stat", "anon 0\nfile 0\ninactive_file 0\n"}});
  host.Remove("sys/fs/cgroup/lab/job/pids.current");
  Tick();
  host.Cgroup("lab/job", {{"memory.max", "4096\n"}});
  Tick();
  EXPECT_EQ(Sql("select count(*) from events where kind = 'resize'"), "0");
  EXPECT_EQ(Sql("select memory_limit_bytes from limits where name = 'job'"), "4096");
}

TEST_F(RuntimesThread, RootlessQuadletIsRecordedInPlaceOfItsUnit) {
  const std::string unit = "user.slice/user-1000.slice/user@1000.service/app.slice/db.service";
  host.AddV2Cgroup(unit);
  host.AddV2Cgroup(unit + "/runtime");
  host.AddV2Cgroup(unit + "/libpod-payload-" + HexId('a'));
  host.Write(
      "home/alice/.local/share/containers/storage/overlay-containers/volatile-containers.json",
      PodmanList('a', "systemd-db"));
  EXPECT_TRUE(Becomes("select name, workload, labels ->> 'user' from containers",
                      "systemd-db|alice/db.service|alice"));
}

TEST_F(RuntimesThread, AGuestsServicesAreNotTheHosts) {
  for (const std::string agent : {"lxc.payload.web", "machine.slice/machine-box.scope"}) {
    host.AddV2Cgroup(agent);
    host.AddV2Cgroup(agent + "/system.slice/cron.service");
  }
  host.AddV2Cgroup("lxc.monitor.web");
  host.AddV2Cgroup("nomad.slice/share.slice/0a1b2c3d-0000-1111-2222-333344445555.api.scope");
  Tick();
  EXPECT_EQ(Sql("select runtime, substr(name, 1, 3) from containers order by 1"),
            "lxc|web\nmachine|box\nnomad|api");
}

TEST_F(RuntimesThread, UsersUnitsCarryTheirUserOrElseTheUid) {
  host.AddV2Cgroup("user.slice/user-1000.slice/user@1000.service/app-gnome-firefox-42.scope");
  host.AddV2Cgroup("user.slice/user-1001.slice/user@1001.service/pipewire.service");
  host.AddV2Cgroup("system.slice/system-getty.slice/getty@tty1.service");
  EXPECT_TRUE(Becomes("select workload, labels ->> 'user' from containers order by 1",
                      "1001/pipewire.service|1001\nalice/firefox|alice\ngetty@.service|"));
}

TEST_F(RuntimesThread, SlurmJobOnV2TakesItsUserFromATask) {
  const std::string scope = "system.slice/node7_slurmstepd.scope";
  const std::string job = scope + "/sEKNKTV3WPV500";
  host.AddV2Cgroup(scope);
  host.AddV2Cgroup(scope + "/system");
  host.AddV2Cgroup(job, {{"memory.max", "8192\n"}, {"cpuset.cpus", "0-2,3\n"}});
  host.Cgroup(job + "/step_batch/user/task_0", {{"cgroup.procs", "20\n"}});
  host.Write("proc/20/status", "Name:\tslurmstepd\nUid:\t0\t0\t0\t0\n");
  Tick();
  host.Write("proc/20/status", "Name:\tsolver\nUid:\t1000\t1000\t1000\t1000\n");
  EXPECT_TRUE(
      Becomes("select name, labels ->> 'user', memory_request_bytes, cpu_request_cores from "
              "container_status",
              "sEKNKTV3WPV500|alice|8192|4.0"));
}

TEST_F(RuntimesThread, SlurmJobOnV1TakesItsUserFromThePath) {
  const std::string job = "/slurm/uid_1000/job_11";
  host.Cgroup("memory" + job,
              {{"memory.usage_in_bytes", "4096\n"}, {"memory.limit_in_bytes", "8192\n"}});
  host.Cgroup("memory" + job + "/step_0", {{"memory.usage_in_bytes", "4096\n"}});
  host.Cgroup("cpuset" + job, {{"cpuset.cpus", "2-3\n"}});
  EXPECT_TRUE(
      Becomes("select workload, labels ->> 'user', allocated_memory_bytes, allocated_vcores"
              " from container_status",
              "job_11|alice|8192|2.0"));
}

}  // namespace
}  // namespace headroom
