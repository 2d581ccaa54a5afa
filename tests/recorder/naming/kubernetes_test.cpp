#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "recorder/naming/pod_list.h"
#include "schema/model/error.h"
#include "schema/model/text.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

std::string SavedPods() { return ReadFile(HEADROOM_SOURCE_DIR "/tests/data/kubernetes/pods.json"); }

class KubernetesThread : public NamingRecorder {
 protected:
  static std::string Burstable(char digit) { return "kubepods/burstable/pod12-ab/" + HexId(digit); }
  void WriteBundle(char digit, std::string_view type, int shares, const std::string& run = "run") {
    host.Write(
        run + "/containerd/io.containerd.runtime.v2.task/k8s.io/" + HexId(digit) + "/config.json",
        fmt::format(R"({{"process": {{"env": ["KEY=hunter2"], "args": ["hunter2"]}},
        "linux": {{"resources": {{"cpu": {{"shares": {}}}}}}},
        "annotations": {{"io.kubernetes.cri.container-type": "{}", "note": "hunter2",
          "io.kubernetes.cri.container-name": "app", "io.kubernetes.cri.image-name": "shop/api:2",
          "io.kubernetes.cri.sandbox-name": "api-7d9c5b6f4-x2k8p",
          "io.kubernetes.cri.sandbox-namespace": "shop"}}}})",
                    shares, type));
  }
};

TEST_F(KubernetesThread, PodPauseAndContainerDoNotOverlap) {
  host.AddV2Cgroup("kubepods/burstable/pod12-ab", {{"memory.current", "2097152\n"}});
  host.AddV2Cgroup(Burstable('a'));
  host.AddV2Cgroup(Burstable('b'));
  WriteBundle('a', "container", 102);
  WriteBundle('b', "sandbox", 2);
  EXPECT_TRUE(Becomes("select name, workload, cpu_request_cores from container_status order by 1",
                      "shop/api-7d9c5b6f4-x2k8p/POD|shop/api/POD|\n"
                      "shop/api-7d9c5b6f4-x2k8p/app|shop/api/app|0.1"));
  EXPECT_EQ(Sql("select sum(memory_bytes_last) from container_status"), "2097152.0");
  EXPECT_EQ(Sql("select image, labels from containers where name like '%app'"),
            R"(shop/api:2|{"container":"app","namespace":"shop","pod":"api-7d9c5b6f4-x2k8p",)"
            R"("qos":"Burstable"})");
  EXPECT_FALSE(FileHolds("hunter2"));
}

TEST_F(KubernetesThread, CpuRequestComesFromSharesAndNeverFromAWeight) {
  // The old and the new mapping of 2048 shares, and a container without a bundle.
  host.AddV2Cgroup(Burstable('a'), {{"cpu.weight", "79\n"}});
  host.AddV2Cgroup(Burstable('b'), {{"cpu.weight", "174\n"}});
  host.AddV2Cgroup(Burstable('c'), {{"cpu.weight", "100\n"}, {"memory.max", "4096\n"}});
  WriteBundle('a', "container", 2048);
  WriteBundle('b', "container", 2048, "run/k3s");
  EXPECT_TRUE(
      Becomes("select cpu_weight, cpu_request_cores, memory_request_bytes"
              " from container_status order by 1",
              "79|2.0|\n100||\n174|2.0|"));
}

TEST_F(KubernetesThread, CrioGuaranteedContainerRequestsItsMemoryLimit) {
  host.AddV2Cgroup("kubepods.slice/kubepods-pod12_ab.slice/crio-" + HexId('a') + ".scope",
                   {{"memory.max", "8192\n"}});
  host.Write(
      "run/containers/storage/overlay-containers/" + HexId('a') + "/userdata/config.json",
      R"({"annotations": {"io.kubernetes.cri-o.ImageName": "pg:16",
      "io.kubernetes.cri-o.Labels": "{\"io.kubernetes.pod.name\": \"db-0\",)"
      R"(\"io.kubernetes.pod.namespace\": \"shop\", \"io.kubernetes.container.name\": \"pg\"}"}})");
  EXPECT_TRUE(Becomes("select name, workload, memory_request_bytes from container_status",
                      "shop/db-0/pg|shop/db/pg|8192"));
}

TEST_F(KubernetesThread, CriDockerdIsReadFromDockersFiles) {
  host.AddV2Cgroup(Burstable('a'));
  host.Write("var/lib/docker/containers/" + HexId('a'),
             {{"hostconfig.json", R"({"CpuShares": 256})"},
              {"config.v2.json", R"({"Name": "/k8s_pg", "Config": {"Labels": {
      "io.kubernetes.pod.name": "db-0", "io.kubernetes.pod.namespace": "shop",
      "io.kubernetes.container.name": "pg"}}})"}});
  EXPECT_TRUE(Becomes("select name, cpu_request_cores from container_status", "shop/db-0/pg|0.25"));
}

TEST_F(KubernetesThread, LogNamesStandInForTheRuntimesFiles) {
  host.AddV2Cgroup(Burstable('a'));
  host.AddV2Cgroup(Burstable('b'));
  Tick();
  host.Write("var/log/containers/db-0_shop_pg-main-" + HexId('a') + ".log", "");
  host.Write("var/log/pods/shop_db-0_12-ab/pg-main/0.log", "");
  EXPECT_TRUE(Becomes("select name from containers order by runtime_id",
                      "shop/db-0/pg-main\nshop/db-0/bbbbbbbbbbbb"));
}

TEST_F(KubernetesThread, PodListAddsOwnerLabelsRequestsAndTheEnd) {
  options.naming.kubernetes_pods = host / "pods.json";
  host.Write("pods.json", SavedPods());
  host.AddV2Cgroup(Burstable('a'));
  WriteBundle('a', "container", 102);
  const std::string sql =
      "select workload, labels ->> 'team', cpu_request_cores, memory_request_bytes"
      " from container_status";
  ASSERT_TRUE(Becomes(sql, "shop/checkout/app|payments|0.15|128000000"));
  host.Write("pods.json", "\xEF\xBB\xBF" + ReplaceAll(SavedPods(), "payments", "search"));
  EXPECT_TRUE(Becomes(sql, "shop/checkout/app|search|0.15|128000000"));
  host.RemoveCgroup(Burstable('a'));
  EXPECT_TRUE(Becomes("select exit_code, oom_killed from containers", "137|1"));
  EXPECT_FALSE(FileHolds("hunter2"));
}

TEST(PodLists, StaticPodGoesByItsHashAndAResizeByItsStatus) {
  const Pod pod = ParsePodList(SavedPods()).pods.at("56ef");
  EXPECT_EQ(pod.owner.name, "etcd");
  EXPECT_EQ(pod.specs.at("etcd").requests, (Requests{.cpu_cores = 1, .only = true}));
}

TEST(PodLists, ABadFileGivesNoNewListAndIsLoggedOnce) {
  const TempDir folder;
  PodListFile file(folder / "pods.json");
  testing::internal::CaptureStderr();
  for (const size_t length : {100, 200}) {
    folder.Write("pods.json", SavedPods().substr(0, length));
    EXPECT_FALSE(file.ReadIfChanged());
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("[^\n]*not complete JSON[^\n]*\n"));
  folder.Write("pods.json", SavedPods());
  EXPECT_EQ(file.ReadIfChanged().value_or(PodList{}).size(), 2);
  EXPECT_TRUE(Eventually([&] { return !file.ReadIfChanged(); }));
}

TEST(PodLists, RefusalsNameTheirCause) {
  for (const auto& sample : Files{{std::string("\xFF\xFE{\0}\0", 6), "UTF-16"},
                                  {"apiVersion: v1\n", "not complete JSON"},
                                  {R"({"kind": "Pod"})", "no list of pods"},
                                  {R"({"items": [1, {"metadata": []}]})", "no list of pods"}}) {
    EXPECT_THAT([&] { ParsePodList(sample.first); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(sample.second)));
  }
  EXPECT_TRUE(ParsePodList(R"({"items": []})").pods.empty());
}

TEST(PodLists, QuantitiesAreKubernetesOwn) {
  EXPECT_EQ(ParseKubernetesQuantity("250m"), 0.25);
  EXPECT_EQ(ParseKubernetesQuantity("1.5Gi"), 1610612736);
  EXPECT_EQ(ParseKubernetesQuantity("1G"), 1e9);
  EXPECT_EQ(ParseKubernetesQuantity("2k"), 2000);
  EXPECT_EQ(ParseKubernetesQuantity("129e6"), 129e6);
  for (const char* text : {"", "Gi", "-1", "1GB", "nan", "inf", "1 "}) {
    EXPECT_EQ(ParseKubernetesQuantity(text), std::nullopt) << text;
  }
}

TEST(PodLists, OwnerIsGuessedFromThePodsName) {
  for (const auto& [pod, owner] : Files{{"api-7d9c5b6f4-x2k8p", "api"},
                                        {"kube-proxy-x2k8p", "kube-proxy"},
                                        {"backup-29012345-x2k8p", "backup"},
                                        {"db-12", "db"},
                                        {"etcd-node1", "etcd"},
                                        {"my-redis", "my-redis"}}) {
    EXPECT_EQ(GuessPodOwner(pod, "node1"), owner);
  }
}

}  // namespace
}  // namespace headroom
