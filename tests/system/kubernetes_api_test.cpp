// The shipped manifest and --kubernetes-api against a real API server. The node is a made-up tree.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/support/control_plane.h"
#include "tests/support/live_recording.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kApiPod = "api-7d9c5b6f4-x2k8p";

class KubernetesApi : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 || !HasProgram("kube-apiserver") || !HasProgram("etcd")) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe)
      ASSERT_EQ(std::getenv("HEADROOM_TEST_KUBERNETES"), nullptr) << "Kubernetes is required";
      GTEST_SKIP() << "needs root, and kube-apiserver, kubectl and etcd on PATH";
    }
    network_ = std::make_unique<PrivateNetwork>();
    cluster = std::make_unique<ControlPlane>(*network_);
    cluster->Apply(ReadFile(HEADROOM_SOURCE_DIR "/tools/packaging/daemonset.yaml"));
    cluster->Apply(ReadFile(HEADROOM_SOURCE_DIR "/tests/data/kubernetes/cluster.yaml"));
    IssueToken("first");
    host.AddV2Cgroup("kubepods");
  }

  // Of the shipped account. It is good for as long as the secret of that name exists.
  void IssueToken(const std::string& secret) {
    cluster->Kubectl({"-n", "headroom", "create", "secret", "generic", secret});
    host.Write("token",
               cluster->Kubectl({"-n", "headroom", "create", "token", "headroom",
                                 "--bound-object-kind=Secret", "--bound-object-name=" + secret}));
  }

  [[nodiscard]] Json PodTemplate() const {
    return Json::parse(cluster->Kubectl(
        {"-n", "headroom", "get", "daemonset", "headroom", "-o", "json"}))["spec"]["template"];
  }

  // With the DaemonSet's own arguments.
  void Record() {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    setenv("KUBERNETES_SERVICE_HOST", ControlPlane::kHost, 1);
    setenv("KUBERNETES_SERVICE_PORT", ControlPlane::kPort, 1);
    // NOLINTEND(concurrency-mt-unsafe)
    std::vector<std::string> options{"--interval=200ms",
                                     "--kubernetes-token-file=" + (host / "token"),
                                     "--kubernetes-ca-file=" + cluster->ca_file()};
    for (const std::string word : Json(PodTemplate()["spec"]["containers"][0]["args"])) {
      if (word == "record") continue;
      options.push_back(word == "/host" ? host / "" : ReplaceAll(word, "$(NODE_NAME)", "node1"));
    }
    recording = std::make_unique<LiveRecording>(options);
  }

  void PatchPod(const std::string& pod, const std::string& subresource, const std::string& patch) {
    cluster->Kubectl(
        {"-n", "shop", "patch", "pod", pod, "--subresource=" + subresource, "-p", patch});
  }

  // As a kubelet would. Returns the container's cgroup.
  std::string StartContainer(const std::string& pod, const std::string& container, char digit) {
    const std::string uid =
        cluster->Kubectl({"-n", "shop", "get", "pod", pod, "-o", "jsonpath={.metadata.uid}"});
    const std::string cgroup = fmt::format("kubepods/burstable/pod{}/{}", uid, HexId(digit));
    host.AddV2Cgroup(cgroup);
    SetStatus(pod, container, digit, R"("state": {"running": {}})", R"("phase": "Running")");
    return cgroup;
  }

  void SetStatus(const std::string& pod, const std::string& container, char digit,
                 const std::string& of_container, const std::string& of_pod) {
    PatchPod(pod, "status",
             fmt::format(R"({{"status": {{{}, "containerStatuses": [{{"name": "{}", "image": "app",
               "imageID": "", "ready": false, "restartCount": 2, "containerID": "containerd://{}",
               {}}}]}}}})",
                         of_pod, container, HexId(digit), of_container));
  }

  testing::AssertionResult Shows(const std::function<std::string()>& ask,
                                 const std::string& expected) {
    std::string answer;
    if (Eventually([&] { return (answer = ask()) == expected; }, 60))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it stayed\n"
                                       << answer << "\ninstead of\n"
                                       << expected << "\n"
                                       << recording->process().err();
  }

  testing::AssertionResult Holds(const std::string& sql, const std::string& expected) {
    return Shows([&] { return recording->Sql(sql); }, expected);
  }

  testing::AssertionResult AgreesWithKubectl() {
    const std::string described = cluster->Kubectl({"describe", "node", "node1"});
    const auto requested = [&](const std::string& resource) {
      const size_t line = described.find("\n  " + resource, described.find("Allocated resources"));
      std::string_view rest = Trim(std::string_view(described).substr(line + 3 + resource.size()));
      return std::string(TakeUntil(rest, ' '));
    };
    return LedgerIs(requested("cpu") + " " + requested("memory"));
  }

  testing::AssertionResult AgreesWithScheduler() {
    double cores = 0;
    double bytes = 0;
    const std::string metrics = cluster->SchedulersRequests();
    for (std::string_view rest = metrics; !rest.empty();) {
      const std::string line(TakeUntil(rest, '\n'));
      if (!MatchesGlob(R"(kube_pod_resource_request{*node="node1"*)", line)) continue;
      (MatchesGlob(R"(*resource="cpu"*)", line) ? cores : bytes) +=
          std::stod(line.substr(line.rfind(' ')));
    }
    return LedgerIs(fmt::format("{:.0f}m {:g}Mi", cores * 1000, bytes / kMiB));
  }

  // In both `allocations` and `node`.
  testing::AssertionResult LedgerIs(const std::string& oracle) {
    const auto in_words = [](const Json& cores, const Json& bytes) {
      if (!cores.is_number() || !bytes.is_number()) return std::string("unknown");
      return fmt::format("{:.0f}m {:g}Mi", cores.get<double>() * 1000, bytes.get<double>() / kMiB);
    };
    return Shows(
        [&] {
          Json total = HeadroomJson({"allocations", "--db", recording->file()})["total"];
          Json node = HeadroomJson({"node", "--db", recording->file()})["nodes"][0];
          return fmt::format("{}, {} of {}",
                             in_words(total["allocated_vcores"], total["allocated_memory_bytes"]),
                             in_words(node["usage"]["allocated_vcores"]["last"],
                                      node["usage"]["allocated_memory_bytes"]["last"]),
                             in_words(node["total_vcores"], node["allocatable_memory_bytes"]));
        },
        fmt::format("{0}, {0} of 3700m 15000Mi", oracle));
  }

 private:
  std::unique_ptr<PrivateNetwork> network_;

 protected:
  FakeHost host;
  std::unique_ptr<ControlPlane> cluster;
  std::unique_ptr<LiveRecording> recording;
};

TEST_F(KubernetesApi, TheLedgerAndTheEndingsAreThoseOfTheCluster) {
  const std::string app = StartContainer(kApiPod, "app", 'a');
  const std::string job = StartContainer("export", "job", 'b');
  Record();
  EXPECT_TRUE(AgreesWithKubectl());
  EXPECT_TRUE(
      Holds("select name, workload, labels ->> 'team', restart_count from containers"
            " where labels ->> 'container' = 'app'",
            "shop/api-7d9c5b6f4-x2k8p/app|shop/api/app|payments|2"));

  // A resize needs a kubelet that reports resources, and is held from when it is asked for.
  SetStatus(
      kApiPod, "app", 'a',
      R"("state": {"running": {}}, "resources": {"requests": {"cpu": "250m", "memory": "64Mi"}})",
      R"("phase": "Running")");
  PatchPod(
      kApiPod, "resize",
      R"({"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "400m"}}}]}})");
  EXPECT_TRUE(AgreesWithKubectl());
  SetStatus(
      kApiPod, "app", 'a',
      R"("state": {"running": {}}, "resources": {"requests": {"cpu": "400m", "memory": "64Mi"}})",
      R"("phase": "Running")");
  EXPECT_TRUE(
      Holds("select cpu_request_cores from container_status where name like '%/app'", "0.4"));

  // The cluster tells of both endings only after the recorder has seen them.
  host.RemoveCgroup(job);
  host.RemoveCgroup(app);
  const std::string endings =
      "select labels ->> 'container', exit_code, end_reason, end_message from containers"
      " where state = 'exited' order by 1";
  EXPECT_TRUE(Holds(endings, "app||unknown|\njob||unknown|"));
  SetStatus("export", "job", 'b', R"("state": {"running": null, "terminated": {"exitCode": 3}})",
            R"("phase": "Failed")");
  SetStatus(kApiPod, "app", 'a', R"("state": {"running": null, "terminated": {"exitCode": 137}})",
            R"("phase": "Failed", "reason": "Evicted", "message": "The node was low on memory.")");
  EXPECT_TRUE(Holds(endings, "app|137|evicted|The node was low on memory.\njob|3|failed|"));
  EXPECT_TRUE(AgreesWithKubectl());
  EXPECT_THAT(RunProcess(Headroom({"why", "shop/api", "--db", recording->file()})).out,
              HasSubstr("evicted"));

  cluster->Kubectl({"-n", "shop", "delete", "pod", "sidecar", "--force"});
  EXPECT_TRUE(AgreesWithKubectl());

  // kubectl 1.34 leaves pod-level requests out of its sum, which the scheduler does not.
  cluster->Apply(ReadFile(HEADROOM_SOURCE_DIR "/tests/data/kubernetes/pod-level.yaml"));
  StartContainer("pod-level", "one", 'c');
  EXPECT_TRUE(AgreesWithScheduler());
  StartContainer("large-init", "migrate", 'd');
  EXPECT_TRUE(Holds("select name from containers where labels ->> 'container_kind' = 'init'",
                    "shop/large-init/migrate"));
  EXPECT_THAT(recording->process().err(), Not(HasSubstr("trying again")));
}

TEST_F(KubernetesApi, TheWatchSurvivesExpiryANewTokenAndAnOutage) {
  Record();
  ASSERT_TRUE(AgreesWithKubectl());

  // A server that has started anew has forgotten the version at which the watch left off.
  recording->process().Signal(SIGSTOP);
  IssueToken("second");
  cluster->Kubectl({"-n", "headroom", "delete", "secret", "first"});
  cluster->StopServer(SIGTERM);
  cluster->StartServer();
  cluster->Kubectl({"-n", "shop", "delete", "pod", "sidecar", "--force"});
  recording->process().Signal(SIGCONT);
  EXPECT_TRUE(AgreesWithKubectl());
  EXPECT_THAT(recording->process().err(), Not(HasSubstr("401")));

  // Ticks go on while the server hangs, and while it is gone.
  cluster->SignalServer(SIGSTOP);
  for (int tick = 0; tick < 3; ++tick) recording->AwaitFreshTick();
  cluster->StopServer(SIGKILL);
  EXPECT_TRUE(Eventually(
      [&] { return recording->process().err().find("trying again") != std::string::npos; }));
  for (int tick = 0; tick < 3; ++tick) recording->AwaitFreshTick();
  cluster->StartServer();
  cluster->Kubectl({"-n", "shop", "delete", "pod", "overhead", "--force"});
  EXPECT_TRUE(AgreesWithKubectl());
  EXPECT_THAT(recording->process().err(), HasSubstr("answers again"));
}

TEST_F(KubernetesApi, ThePodIsAdmittedAndItsAccountCanOnlyRead) {
  Json pod = PodTemplate();
  pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  pod["metadata"].update({{"name", "headroom-x"}, {"namespace", "headroom"}});
  cluster->Apply(pod.dump());

  // What any account may do is left out.
  const auto rights_of = [&](const std::string& account) {
    std::set<std::string> rights;
    const std::string listed = cluster->Kubectl(
        {"auth", "can-i", "--list", "--as=system:serviceaccount:headroom:" + account});
    for (std::string_view rest = listed; !rest.empty();) {
      rights.insert(ReplaceAll(std::string(TakeUntil(rest, '\n')), " ", ""));
    }
    return rights;
  };
  std::set<std::string> granted = rights_of("headroom");
  for (const std::string& right : rights_of("other")) granted.erase(right);
  EXPECT_THAT(granted, testing::ElementsAre("nodes[][][get]", "pods[][][listwatch]"));
}

}  // namespace
}  // namespace headroom
