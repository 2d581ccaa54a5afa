#include "recorder/ingest/prometheus/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "recorder/naming/path_words.h"
#include "recorder/naming/pod_owner.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

std::string FirstLabel(const Labels& labels, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const auto found = labels.find(key);
    if (found != labels.end() && !found->second.empty()) return found->second;
  }
  return "";
}

std::string OwnerNamedBy(const Labels& labels) {
  const std::string kind = FirstLabel(labels, {"created_by_kind", "owner_kind"});
  const std::string name = FirstLabel(labels, {"created_by_name", "owner_name"});
  std::string_view owner = name;
  if (kind == "Node" || kind == "<none>") return "";
  if (kind == "ReplicaSet") DropLastPart(owner, kGeneratedLetters, 6, 10);
  if (kind == "Job") DropScheduledTime(owner);
  return std::string(owner);
}

}  // namespace

bool PrometheusMetric::Selects(const Labels& labels) const {
  return std::ranges::all_of(selector, [&](const SeriesLabel& wanted) {
    return FirstLabel(labels, {wanted.first}) == wanted.second;
  });
}

std::span<const PrometheusMetric> PrometheusMetrics() {
  using enum PrometheusMetric::Role;
  static constexpr auto kOthers = std::to_array<PrometheusMetric>({
      {"container_spec_memory_limit_bytes", kSpec, Slot::kMemoryLimit},
      {"container_spec_cpu_quota", kSpec, Slot::kCpuLimit},
      {"container_spec_cpu_period", kPeriod},
      {"container_start_time_seconds", kStart, Slot::kStartedMs},
      {"container_threads_max", kSpec, Slot::kPidsLimit},
      {"headroom_container_vmem_limit_bytes", kSpec, Slot::kVmemLimit},
      {"headroom_container_memory_limit_bytes", kInEffect, Slot::kMemoryLimit},
      {"headroom_container_cpu_limit_cores", kInEffect, Slot::kCpuLimit},
      {"headroom_container_cpu_weight", kSpec, Slot::kCpuWeight},
      {"headroom_container_memory_request_bytes", kSpec, Slot::kMemoryRequest},
      {"headroom_container_cpu_request_cores", kSpec, Slot::kCpuRequest},
      {"headroom_container_vcores", kSpec, Slot::kVcores},
      {"headroom_container_allocated_memory_bytes", kSpec, Slot::kAllocatedMemory},
      {"headroom_container_allocated_vcores", kSpec, Slot::kAllocatedVcores},
      {"kube_pod_container_resource_limits", kResource, Slot::kMemoryLimit, Slot::kCpuLimit},
      {"kube_pod_container_resource_requests", kResource, Slot::kMemoryRequest, Slot::kCpuRequest},
      {"kube_pod_info", kPodFacts},
      {"kube_pod_owner", kPodFacts},
  });
  static const std::vector<PrometheusMetric> all = [] {
    std::vector<PrometheusMetric> metrics;
    for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
      if (info.series.name.empty()) continue;
      PrometheusMetric::Role role = info.kind == MetricKind::kCount ? kCount : kGauge;
      if (info.kind == MetricKind::kRate)
        role = info.series.part.first == "interface" ? kNetwork : kRate;
      metrics.push_back({.name = info.series.name,
                         .role = role,
                         .slot = SlotFor(info.metric),
                         .selector = info.series.selector});
    }
    metrics.insert(metrics.end(), kOthers.begin(), kOthers.end());
    return metrics;
  }();
  return all;
}

SeriesOrigin OriginOfSeries(const Labels& labels) {
  SeriesOrigin origin{
      .run = FirstLabel(labels, {"id", "name"}),
      .part = FirstLabel(labels, {"device", "interface", "cpu"}),
      .node = FirstLabel(labels, {"exported_node", "node", "kubernetes_io_hostname"}),
      .host = FirstLabel(labels, {"instance"}),
      .owner = OwnerNamedBy(labels),
      .on_host_network = FirstLabel(labels, {"host_network"}) == "true"};
  if (const size_t colon = origin.host.rfind(':');
      colon != std::string::npos && !origin.host.ends_with(']')) {
    origin.host.erase(colon);
  }
  // Where an exporter itself runs in a pod, the plain labels are that pod's.
  const bool exported = labels.contains("exported_pod");
  const std::string pod = FirstLabel(
      labels, {"exported_pod", "container_label_io_kubernetes_pod_name", "pod", "pod_name"});
  if (pod.empty()) {
    origin.container = FirstLabel(labels, {"name"});
    return origin;
  }
  origin.pod = FirstLabel(labels, {"exported_namespace",
                                   "container_label_io_kubernetes_pod_namespace", "namespace"}) +
               "/" + pod;
  if (exported) {
    origin.container = FirstLabel(labels, {"exported_container"});
  } else if (labels.contains("container_label_io_kubernetes_pod_name")) {
    origin.container = FirstLabel(labels, {"container_label_io_kubernetes_container_name"});
  } else {
    origin.container = FirstLabel(labels, {"container", "container_name"});
  }
  if (origin.container == "POD") origin.container.clear();
  return origin;
}

Identity IdentityOfSeries(const Labels& labels, const SeriesOrigin& origin) {
  Identity identity{.name = origin.container,
                    .cgroup = FirstLabel(labels, {"id"}),
                    .image = FirstLabel(labels, {"image"}),
                    .memory_basis = "working_set"};
  if (origin.pod.empty()) {
    const std::string project = FirstLabel(labels, {"container_label_com_docker_compose_project"});
    const std::string service = FirstLabel(labels, {"container_label_com_docker_compose_service"});
    if (!project.empty() && !service.empty()) identity.workload = project + "/" + service;
    return identity;
  }
  std::string_view pod = origin.pod;
  identity.name = origin.pod + "/" + origin.container;
  identity.labels["namespace"] = TakeUntil(pod, '/');
  identity.labels["pod"] = pod;
  identity.labels["container"] = origin.container;
  return identity;
}

std::string WorkloadOfPod(const Identity& identity, std::string_view owner, std::string_view node) {
  return fmt::format(
      "{}/{}/{}", identity.labels.at("namespace"),
      owner.empty() ? GuessPodOwner(identity.labels.at("pod"), node) : std::string(owner),
      identity.labels.at("container"));
}

}  // namespace headroom
