#include <fmt/core.h>

#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

class ContainerdThread : public NamingRecorder {
 protected:
  void WriteTask(const std::string& id, const std::string& cgroups_path,
                 const std::string& annotations) {
    host.Write("run/containerd/io.containerd.runtime.v2.task/default/" + id + "/config.json",
               fmt::format(R"({{"process": {{"env": ["KEY=hunter2"]}}, "annotations": {{{}}},
                               "linux": {{"cgroupsPath": "{}"}}}})",
                           annotations, cgroups_path));
  }
};

TEST_F(ContainerdThread, CtrAndNerdctlContainersAreFoundWithEitherDriver) {
  WriteTask("plain", "/default/plain", R"("team": "payments")");
  host.AddV2Cgroup("default/plain");
  WriteTask(HexId('a'), "system.slice:nerdctl:" + HexId('a'), R"("nerdctl/name": "web")");
  host.AddV2Cgroup("system.slice/nerdctl-" + HexId('a') + ".scope");
  EXPECT_TRUE(Becomes("select name, runtime, labels ->> 'team' from containers order by 1",
                      "plain|containerd|payments\nweb|containerd|"));
  EXPECT_FALSE(FileHolds("hunter2"));
}

TEST_F(ContainerdThread, AGvisorPodIsOneSandboxAndNoPauseContainer) {
  host.Write("run/containerd/io.containerd.runtime.v2.task/k8s.io/" + HexId('a'),
             {{"shim-binary-path", "/usr/bin/containerd-shim-runsc-v1"},
              {"config.json", R"({"annotations": {"io.kubernetes.cri.container-type": "sandbox",
                "io.kubernetes.cri.sandbox-name": "db-0", "io.kubernetes.cri.sandbox-namespace": "shop"}})"}});
  host.AddV2Cgroup("kubepods/burstable/pod12-ab/" + HexId('a'));
  EXPECT_TRUE(Becomes("select name, pause from containers", "shop/db-0/SANDBOX|0"));
}

using PodmanThread = NamingRecorder;

TEST_F(PodmanThread, ItsEventLogGivesThePodLabelsAndExitCodeAndCrunsChildTheTaskLimit) {
  const std::string scope = "machine.slice/libpod-" + HexId('a') + ".scope";
  const std::string started = fmt::format(
      R"({{"ID": "{0}", "Name": "cart", "Status": "create", "Type": "pod"}}
{{"ID": "{1}", "Name": "app", "Status": "init", "Type": "container", "PodID": "{0}", "Time": "2026-03-01T00:00:00Z", "Attributes": {{"team": "payments"}}}}
)",
      HexId('b'), HexId('a'));
  host.Write("run/libpod/events/events.log", started);
  host.AddV2Cgroup(scope, {{"pids.max", "3547\n"}, {"container/pids.max", "50\n"}});
  ASSERT_TRUE(
      Becomes("select name, labels ->> 'pod', labels ->> 'team', pids_limit from container_status",
              "app|cart|payments|50"));
  host.RemoveCgroup(scope);
  host.Write("run/libpod/events/events.log",
             started + fmt::format(R"({{"ID": "{}", "Status": "died", "ContainerExitCode": 3}})"
                                   "\n",
                                   HexId('a')));
  EXPECT_TRUE(Becomes("select exit_code, end_reason from containers", "3|failed"));
}

}  // namespace
}  // namespace headroom
