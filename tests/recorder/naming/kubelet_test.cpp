// What a Kubernetes node tells by itself, with no flag.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "recorder/naming/pod_owner.h"
#include "tests/support/fake_kernel_log.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

class KubeletThread : public NamingRecorder {
 protected:
  static constexpr const char* kPod = "kubepods/burstable/pod12-ab";

  KubeletThread() {
    host.AddV2Cgroup("kubepods", {{"memory.max", std::to_string(8 * kGiB)}});
    host.AddV2Cgroup(kPod);
    host.Write("var/log/pods/shop_db-0_12-ab/pg/0.log", "");
  }

  static std::string CgroupOf(char digit) { return fmt::format("{}/{}", kPod, HexId(digit)); }

  void LogRun(char digit, const std::string& container, int restart_count) {
    std::filesystem::create_directories(host / "var/log/containers");
    std::filesystem::create_symlink(
        fmt::format("/var/log/pods/shop_db-0_12-ab/{}/{}.log", container, restart_count),
        host / fmt::format("var/log/containers/db-0_shop_{}-{}.log", container, HexId(digit)));
  }

  void Grant(const Json& containers) {
    const Json data{{"entries", {{"12-ab", {{"ContainerResources", containers}}}}}};
    host.Write("var/lib/kubelet/allocated_pods_state", Json{{"data", data.dump()}}.dump());
  }
  static Json Asking(const char* cpu, const char* memory) {
    return {{"requests", {{"cpu", cpu}, {"memory", memory}}}};
  }
};

TEST_F(KubeletThread, RequestsAreExactThroughAResizeAndAWaitingContainerHoldsItsOwn) {
  Grant({{"pg", Asking("250m", "32Mi")}, {"waiting", Asking("100m", "16Mi")}});
  LogRun('a', "pg", 0);
  host.AddV2Cgroup(CgroupOf('a'), {{"memory.max", std::to_string(64 * kMiB)}});
  const std::string requests =
      "select cpu_request_cores, memory_request_bytes >> 20, (select allocated_vcores || ' ' ||"
      " (allocated_memory_bytes >> 20) from reservations where valid_to is null) from "
      "container_status";
  ASSERT_TRUE(Becomes(requests, "0.25|32|0.1 16"));
  Grant({{"pg", Asking("400m", "32Mi")}, {"waiting", Asking("100m", "16Mi")}});
  ASSERT_TRUE(Becomes(requests, "0.4|32|0.1 16"));
  Tick();
  const Json total = HeadroomJson({"allocations", "--db", file()})["total"];
  EXPECT_EQ(total["allocated_vcores"], 0.5);
  EXPECT_EQ(total["allocated_containers"], 1);
  EXPECT_EQ(total["available_memory_bytes"], (8 * kGiB) - (48 * kMiB));
}

TEST_F(KubeletThread, TheSharedPoolOfTheStaticCpuManagerIsNobodysAllocation) {
  host.AddV2Cgroup("kubepods/besteffort/pod34-cd/" + HexId('a'),
                   {{"cpuset.cpus", "0-1,3\n"}, {"cpuset.cpus.effective", "0-1,3\n"}});
  EXPECT_TRUE(
      Becomes("select quote(allocated_vcores), cpu_limit_state != 'set' from limits"
              " where valid_to is null",
              "NULL|1"));
}

TEST_F(KubeletThread, ARunThatDiesUnseenGetsItsNameCountAndExitCode) {
  FakeKernelLog log(*this);
  host.AddV2Cgroup(CgroupOf('f'));
  Tick();
  LogRun('a', "pg", 4);
  host.Write("var/lib/containerd/io.containerd.grpc.v1.cri/containers/" + HexId('a') + "/status",
             fmt::format(R"({{"FinishedAt": {}000000, "ExitCode": 137, "Reason": "Error"}})",
                         clock.now.unix_ms + 5));
  log.Report({CgroupOf('a'), kPod, 32});
  EXPECT_TRUE(
      Becomes("select c.name, restart_count, exit_code, end_reason, detail ->> 'limit' from"
              " containers c join events using (container_id) where kind = 'oom_kill'",
              "shop/db-0/pg|4|137|oom_killed|own"));
}

TEST_F(KubeletThread, ARunThatWasSampledBeforeItGotItsLimitIsKilledAtItsOwn) {
  FakeKernelLog log(*this);
  host.Cgroup(kPod, {{"memory.max", std::to_string(32 * kMiB)}});
  Tick();
  host.AddV2Cgroup(CgroupOf('a'));
  Tick();
  log.Report({CgroupOf('a'), kPod, 32});
  host.RemoveCgroup(CgroupOf('a'));
  Tick();
  EXPECT_EQ(Sql("select detail ->> 'limit' from events where kind in ('oom_kill', 'resize')"),
            "own");
  EXPECT_EQ(Sql("select memory_limit_state from limits"), "set");
}

TEST_F(KubeletThread, ARunThatEndedWhileNoRecorderRanGetsItsExitCodeAndKeepsItsName) {
  LogRun('a', "pg", 0);
  host.AddV2Cgroup(CgroupOf('a'));
  ASSERT_TRUE(Becomes("select name from containers", "shop/db-0/pg"));
  Restart();
  host.RemoveCgroup(CgroupOf('a'));
  std::filesystem::remove_all(host / "var/log");
  host.Write("var/lib/containerd/io.containerd.grpc.v1.cri/containers/" + HexId('a') + "/status",
             fmt::format(R"({{"FinishedAt": {}000000, "ExitCode": 3}})", clock.now.unix_ms + 5));
  EXPECT_TRUE(Becomes("select name, exit_code from containers", "shop/db-0/pg|3"));
}

TEST(PodOwners, AreGuessedFromNamesThatWereCut) {
  const std::string owner(52, 'a');
  for (const auto& [pod, expected] :
       std::vector<std::pair<std::string, std::string>>{{"kube-proxy-ip-10-0-1-23", "kube-proxy"},
                                                        {"backup-29475360-3-x2k8p", "backup"},
                                                        {owner + "-7d9c5x2k8p", owner},
                                                        {owner + "-29475x2k8p", owner},
                                                        {owner + "bcdef-x2k8p", owner + "bcdef"}}) {
    EXPECT_EQ(GuessPodOwner(pod, "ip-10-0-1-23.ec2.internal"), expected);
  }
}

}  // namespace
}  // namespace headroom
