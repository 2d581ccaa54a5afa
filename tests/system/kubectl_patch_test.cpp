// What `advise --format kubectl` prints, against a real API server.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tests/support/control_plane.h"
#include "tests/support/history_builder.h"

namespace headroom {
namespace {

Json ResourcesOf(const std::string& qos) {
  const Json limits{{"cpu", "2"}, {"memory", "4Gi"}};
  if (qos == "BestEffort") return Json::object();
  return {{"limits", limits},
          {"requests", qos == "Guaranteed" ? limits : Json{{"cpu", "1"}, {"memory", "2Gi"}}}};
}

struct PatchedOwner {
  std::string kind;
  std::string qos;
  std::string pod_spec = "/spec/template/spec";

  [[nodiscard]] std::string name() const { return ToLower(kind + "-" + qos); }

  [[nodiscard]] Json Manifest() const {
    const Json labels{{"app", name()}};
    const Json container{{"name", "app"}, {"image", "app"}, {"resources", ResourcesOf(qos)}};
    Json manifest{{"apiVersion", "apps/v1"},
                  {"kind", kind},
                  {"metadata", {{"name", name()}, {"namespace", "shop"}}}};
    Json& spec = manifest[Json::json_pointer(pod_spec)];
    spec = {{"containers", {container}}, {"initContainers", {container}}};
    spec["initContainers"][0].update({{"name", "proxy"}, {"restartPolicy", "Always"}});
    if (kind == "Pod") {
      manifest["apiVersion"] = "v1";
    } else if (kind == "CronJob") {
      spec["restartPolicy"] = "Never";
      manifest["apiVersion"] = "batch/v1";
      manifest["spec"]["schedule"] = "0 3 * * *";
    } else {
      manifest["spec"]["selector"]["matchLabels"] = labels;
      manifest["spec"]["template"]["metadata"]["labels"] = labels;
    }
    return manifest;
  }

  void Start(HistoryBuilder& builder) const {
    for (const std::string container : {"app", "proxy"}) {
      HistoryBuilder::Run& run = builder.Start(
          name() + container,
          {{"namespace", "shop"}, {"pod", name()}, {"container", container}, {"qos", qos}});
      if (kind != "Pod") run.identity.labels["owner_kind"] = kind;
      if (container == "proxy") run.identity.labels["container_kind"] = "init";
      run.identity.workload = fmt::format("shop/{}/{}", name(), container);
      run.values = {{Metric::kMemory, 1000 * kMiB},
                    {Metric::kCpu, container == "app" ? 1.9 : 0.25}};
      if (qos == "BestEffort") continue;
      const double share = qos == "Guaranteed" ? 1 : 0.5;
      run.limits = {.memory_bytes = Limit::Own(4 * kGiB),
                    .cpu_cores = Limit::Own(2),
                    .requests = {4 * share * kGiB, 2 * share}};
    }
  }
};

TEST(KubectlPatch, TheApiServerTakesEachAndThePodsKeepTheirQosClass) {
  if (geteuid() != 0 || !HasProgram("kube-apiserver") || !HasProgram("etcd")) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    ASSERT_EQ(std::getenv("HEADROOM_TEST_KUBERNETES"), nullptr) << "Kubernetes is required";
    GTEST_SKIP() << "needs root, and kube-apiserver, kubectl and etcd on PATH";
  }
  const PrivateNetwork network;
  const ControlPlane cluster(network);
  cluster.Kubectl({"create", "namespace", "shop"});
  cluster.Kubectl({"-n", "shop", "create", "serviceaccount", "default"});
  const std::vector<PatchedOwner> owners{
      {"Deployment", "Burstable"},
      {"Deployment", "BestEffort"},
      {"StatefulSet", "Guaranteed"},
      {"DaemonSet", "Burstable"},
      {"CronJob", "Guaranteed", "/spec/jobTemplate/spec/template/spec"},
      {"Pod", "Guaranteed", "/spec"}};
  const TempDir folder;
  {
    HistoryBuilder builder(folder / "a.db");
    for (const PatchedOwner& owner : owners) {
      cluster.Apply(owner.Manifest().dump());
      owner.Start(builder);
    }
    builder.TickFor(4 * kHourMs, kHourMs);
  }
  const std::string script =
      RunProcess(Headroom({"advise", "--db", folder / "a.db", "--format=kubectl"})).out;
  const Finished applied = cluster.RunScript(script);
  ASSERT_EQ(applied.status, 0) << applied.err << script;

  for (const PatchedOwner& owner : owners) {
    const Json spec =
        Json::parse(cluster.Kubectl({"-n", "shop", "get", owner.kind, owner.name(), "-o",
                                     "json"}))[Json::json_pointer(owner.pod_spec)];
    for (const char* list : {"containers", "initContainers"}) {
      ASSERT_EQ(spec[list].size(), 1);
      EXPECT_EQ(spec[list][0]["resources"].value(Json::json_pointer("/limits/memory"), ""),
                owner.qos == "BestEffort" ? "" : "1150Mi")
          << owner.name();
    }
    // The server itself works out the class of a pod that is made from the patched template.
    const std::string pod = "from-" + owner.name();
    cluster.Apply(Json{
        {"apiVersion", "v1"},
        {"kind", "Pod"},
        {"metadata", {{"name", pod}, {"namespace", "shop"}}},
        {"spec",
         spec}}.dump());
    EXPECT_EQ(
        cluster.Kubectl({"-n", "shop", "get", "pod", pod, "-o", "jsonpath={.status.qosClass}"}),
        owner.qos);
  }
}

}  // namespace

}  // namespace headroom
