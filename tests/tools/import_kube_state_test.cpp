// What an import takes from kube-state-metrics.

#include <cstdlib>
#include <numeric>

#include "schema/model/quantity.h"
#include "tests/support/web.h"
#include "tests/tools/prometheus_fixture.h"

namespace headroom {
namespace {

class ImportKubeState : public ImportFromPrometheus {
 protected:
  static int64_t MinuteS(int64_t minute) { return kFirstPointS + (60 * minute); }

  void AddRun(int64_t first_minute, int minutes) {
    std::vector<double> seconds(minutes);
    std::iota(seconds.begin(), seconds.end(), 1);
    const Json labels = InPod("app", {{"id", fmt::format("/pod/{}", first_minute)}});
    series_.push_back(SeriesJson(kCpu, labels, seconds, MinuteS(first_minute)));
  }
  // From the first minute up to the one before the last, a little after cAdvisor's samples.
  void AddState(const std::string& metric, int64_t first_minute, int64_t last_minute, double value,
                const Json& more = Json::object()) {
    series_.push_back(SeriesJson("kube_pod_container_" + metric, InPod("app", more),
                                 std::vector(last_minute - first_minute, value),
                                 MinuteS(first_minute) + 10));
  }
  void AddLastReason(int64_t first_minute, int64_t last_minute, const std::string& reason) {
    AddState("status_last_terminated_reason", first_minute, last_minute, 1, {{"reason", reason}});
  }
  std::string Endings() {
    return Sql("a.db",
               "SELECT samples, end_reason, exit_code, oom_kills FROM containers ORDER BY started");
  }

  std::vector<std::string> series_;
};

TEST_F(ImportKubeState, EachRestartEndsItsOwnRunAndAnOldReasonEndsNone) {
  AddRun(0, 5);
  AddRun(6, 4);
  AddRun(11, 3);
  AddRun(15, 5);
  for (const auto& [first, last, restarts] :
       {std::tuple(0, 6, 7), {6, 11, 8}, {11, 15, 9}, {15, 20, 10}}) {
    AddState("status_restarts_total", first, last, restarts);
  }
  AddLastReason(0, 10, "OOMKilled");
  AddLastReason(10, 14, "Error");
  AddLastReason(14, 20, "OOMKilled");
  AddState("status_last_terminated_exitcode", 0, 10, 137);
  AddState("status_last_terminated_exitcode", 10, 14, 2);
  AddState("status_last_terminated_exitcode", 14, 20, 137);
  AddState("resource_limits", 0, 20, kGiB, {{"resource", "memory"}});
  ImportSaved(series_);
  EXPECT_EQ(Endings(), "5|oom_killed|137|1\n4|failed|2|\n3|oom_killed|137|1\n5|||");
  EXPECT_EQ(HeadroomJson({"advise", "--db", dir_ / "a.db"})["workloads"][0]["memory_limit_bytes"],
            1536 * kMiB);
}

TEST_F(ImportKubeState, ARunThatDiesUnsampledIsNotBlamedOnItsNeighbours) {
  AddRun(0, 3);
  AddRun(6, 3);
  AddLastReason(3, 5, "Error");
  AddLastReason(5, 9, "OOMKilled");
  AddState("status_last_terminated_timestamp", 3, 5, static_cast<double>(MinuteS(2) + 30));
  AddState("status_last_terminated_timestamp", 5, 9, static_cast<double>(MinuteS(4) + 40));
  AddState("resource_limits", 0, 9, kGiB, {{"resource", "memory"}});
  for (int imports = 0; imports < 2; ++imports) {
    ImportSaved(series_);
    EXPECT_EQ(Endings(), "3|failed||\n0|oom_killed||1\n3|||");
    EXPECT_EQ(
        Sql("a.db", "SELECT detail ->> 'memory_limit_bytes' FROM events WHERE kind = 'oom_kill'"),
        "1073741824");
  }
}

TEST_F(ImportKubeState, OneDeathThatShowsInEveryWayIsOneKill) {
  AddRun(0, 3);
  series_.push_back(
      SeriesJson("container_oom_events_total", InPod("app", {{"id", "/pod/0"}}), {0, 1, 1}));
  AddState("status_restarts_total", 0, 7, 0);
  AddState("status_terminated_reason", 3, 4, 1, {{"reason", "OOMKilled"}});
  AddLastReason(4, 9, "OOMKilled");
  AddState("status_restarts_total", 7, 9, 1);
  ImportSaved(series_);
  EXPECT_EQ(Endings(), "3|oom_killed||1");
}

TEST_F(ImportKubeState, ADeathThatOnlyTheNextImportHearsOfIsFilledIn) {
  AddRun(0, 3);
  AddState("status_restarts_total", 0, 4, 0);
  ImportSaved(series_);
  AddLastReason(4, 6, "OOMKilled");
  ImportSaved(series_);
  EXPECT_EQ(Endings(), "3|oom_killed||1");
}

TEST_F(ImportKubeState, AKillIsNeverBlamedOnTheEarlierPodOfThatName) {
  for (const auto& [uid, first, limit_bytes] :
       {std::tuple("a", 0, 512.0 * kMiB), {"b", 4, 1.0 * kGiB}}) {
    series_.push_back(SeriesJson(kCpu,
                                 InPod("app", {{"id", fmt::format("/kubepods/pod{}/1", uid)}}),
                                 {1, 2, 3}, MinuteS(first)));
    AddState("resource_limits", first, first + 4, limit_bytes,
             {{"resource", "memory"}, {"uid", uid}});
  }
  AddState("status_last_terminated_reason", 6, 8, 1, {{"reason", "OOMKilled"}, {"uid", "b"}});
  ImportSaved(series_);
  EXPECT_EQ(Endings(), "3|unknown||\n3|oom_killed||1");
}

TEST_F(ImportKubeState, AKillDuringAnOutageHasTheContainersLimitAndNode) {
  AddRun(0, 3);
  AddRun(40, 3);
  series_.push_back(
      SeriesJson("container_spec_memory_limit_bytes", InPod("app", {{"id", "/pod/0"}}), {kGiB}));
  AddState("status_restarts_total", 0, 3, 0);
  AddState("status_restarts_total", 40, 43, 9);
  AddLastReason(40, 43, "OOMKilled");
  EXPECT_THAT(ImportSaved(series_), testing::ContainsRegex("why [89] restarts"));
  EXPECT_EQ(Sql("a.db",
                "SELECT node, detail ->> 'memory_limit_bytes' FROM events WHERE kind = 'oom_kill'"),
            "n1|1073741824");
}

TEST_F(ImportKubeState, AReasonThatIsScrapedOnlyLaterIsNoNewKill) {
  AddRun(0, 20);
  AddState("status_restarts_total", 0, 20, 3);
  AddLastReason(10, 20, "OOMKilled");
  ImportSaved(series_);
  EXPECT_EQ(Endings(), "20|||");
}

TEST_F(ImportKubeState, AScrapersOwnPodDoesNotHideTheSeriesPod) {
  const Json relabelled{{"namespace", "monitoring"},
                        {"pod", "ksm-0"},
                        {"exported_namespace", "shop"},
                        {"exported_pod", InPod("")["pod"]},
                        {"resource", "memory"}};
  AddRun(0, 1);
  AddState("resource_limits", 0, 1, 128, relabelled);
  series_.push_back(SeriesJson(kMemory,
                               {{"namespace", "monitoring"},
                                {"pod", "cadvisor-0"},
                                {"container", "cadvisor"},
                                {"id", "/system.slice"}},
                               {1}));
  ImportSaved(series_);
  EXPECT_EQ(Sql("a.db", "SELECT workload, memory_limit_bytes FROM samples"), "shop/web/app|128");
}

TEST_F(ImportKubeState, SidecarsOwnersAndAutoscalersAreKnown) {
  const auto autoscaler = [](const char* name, Json more) {
    more.update({{"namespace", "shop"}, {"horizontalpodautoscaler", name}});
    return more;
  };
  const std::string info = "kube_horizontalpodautoscaler_info";
  const std::string target = "kube_horizontalpodautoscaler_spec_target_metric";
  ImportSaved(
      {SeriesJson(kMemory, InPod("proxy"), {1}),
       SeriesJson("kube_pod_init_container_resource_limits",
                  InPod("proxy", {{"resource", "memory"}}), {128}),
       SeriesJson("kube_pod_owner",
                  InPod("", {{"owner_kind", "ReplicaSet"}, {"owner_name", "front-7fb679674b"}}),
                  {1}),
       SeriesJson(info, autoscaler("a", {{"scaletargetref_name", "front"}}), {1}),
       SeriesJson(
           target,
           autoscaler("a", {{"metric_name", "memory"}, {"metric_target_type", "utilization"}}),
           {70}),
       SeriesJson(target,
                  autoscaler("a", {{"metric_name", "cpu"}, {"metric_target_type", "average"}}),
                  {2}),
       SeriesJson(info, autoscaler("b", {{"scaletargetref_name", "other"}}), {1})});
  EXPECT_EQ(Sql("a.db",
                "SELECT workload, memory_limit_bytes, labels ->> 'container_kind', labels ->> "
                "'owner_kind', labels ->> 'autoscaled' FROM samples"),
            "shop/front/proxy|128|init|Deployment|memory");
}

TEST_F(ImportKubeState, ARealScrapeGivesEachContainerOnceWithItsPodsFacts) {
  const char* data = std::getenv("HEADROOM_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "it needs HEADROOM_TEST_DATA";
  int64_t containers = 0;
  double memory_bytes = 0;
  for (const char* exporter : {"cadvisor", "kube-state-metrics"}) {
    const Finished text =
        RunProcess({"xzcat", fmt::format("{}/cadvisor/k8s-1.35.{}.txt.xz", data, exporter)});
    for (Exposed& line : ParseExposition(text.out)) {
      if (line.name == kMemory && !line.labels["container"].empty()) {
        ++containers;
        memory_bytes += line.value;
      }
      series_.push_back(SeriesJson(line.name, line.labels, {line.value, line.value},
                                   line.unix_ms.value_or(1'782'468'880'000) / kSecondMs));
    }
  }
  ImportSaved(series_);
  EXPECT_EQ(Sql("a.db",
                "SELECT count(*), sum(memory_bytes_max), group_concat(DISTINCT node) FROM "
                "containers WHERE samples > 0"),
            fmt::format("{}|{:.1f}|datagen-1-35", containers, memory_bytes));
  EXPECT_EQ(Sql("a.db",
                "SELECT DISTINCT workload, labels ->> 'owner_kind', labels ->> 'autoscaled', "
                "cpu_request_cores FROM samples"
                " WHERE labels ->> 'autoscaled' IS NOT NULL OR name LIKE '%apiserver%' ORDER BY 1"),
            "kube-system/kube-apiserver/kube-apiserver|Node||0.25\nscraper/e2e-hpa/"
            "php-apache|Deployment|cpu|0.2");
  EXPECT_EQ(Sql("a.db", "SELECT node, total_memory_bytes FROM nodes"), "datagen-1-35|8216887296");
}

}  // namespace
}  // namespace headroom
