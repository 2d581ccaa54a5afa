#include "recorder/ingest/prometheus/origin.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "recorder/ingest/prometheus/own_series.h"
#include "schema/model/devices.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr auto kPartLabels = std::to_array<std::string_view>(
    {"device", "interface", "cpu", "core", "mode", "nic", "disk", "volume"});

std::string FirstKey(const Labels& labels, std::initializer_list<std::string_view> keys) {
  const auto* key = std::ranges::find_if(keys, [&](std::string_view each) {
    const auto found = labels.find(each);
    return found != labels.end() && !found->second.empty();
  });
  return key == keys.end() ? "" : std::string(*key);
}

// As in /kubepods/burstable/podUID/ID, or systemd's kubepods-burstable-podUID.slice.
std::string PodUidOfCgroup(std::string_view cgroup) {
  const size_t start = std::min(cgroup.rfind("/pod"), cgroup.rfind("-pod"));
  if (start == std::string_view::npos) return "";
  cgroup.remove_prefix(start + 4);
  return ReplaceAll(std::string(cgroup.substr(0, cgroup.find_first_of("/."))), "_", "-");
}

// A scraper gives all series of a cAdvisor that runs in a pod the labels of that pod.
bool HasOnlyScrapersContainer(const Labels& labels) {
  const std::string cgroup = FirstLabel(labels, {"id"});
  return !cgroup.empty() && !FirstLabel(labels, {"container"}).empty() &&
         FirstLabel(labels, {"name", "image"}).empty() &&
         (cgroup == "/" ||
          MatchesAnyOf(
              ".*[.]slice|.*[.]service|.*[.]mount|.*[.]socket|init.scope|session-.*|docker|"
              "kubepods|burstable|besteffort|pod[0-9a-f].*",
              cgroup.substr(cgroup.rfind('/') + 1)));
}

void ReadPodLabels(Exporter exporter, const Labels& labels, SeriesOrigin& origin) {
  if (exporter == Exporter::kCadvisor && HasOnlyScrapersContainer(labels)) return;
  // Where an exporter itself runs in a pod, the plain labels are that pod's.
  origin.name_space = FirstLabel(
      labels, {"exported_namespace", "container_label_io_kubernetes_pod_namespace", "namespace"});
  origin.target_label = FirstKey(
      labels, {"exported_pod", "container_label_io_kubernetes_pod_name", "pod", "pod_name"});
  origin.pod = FirstLabel(labels, {origin.target_label});
  if (origin.pod.empty()) {
    origin.target_label = "name";
    origin.container = FirstLabel(labels, {"name"});
    return;
  }
  if (exporter == Exporter::kPodState) {
    origin.container = FirstLabel(labels, {"exported_container", "container"});
  } else if (origin.target_label == "exported_pod") {
    origin.container = FirstLabel(labels, {"exported_container"});
  } else if (origin.target_label.starts_with("container_label")) {
    origin.container = FirstLabel(labels, {"container_label_io_kubernetes_container_name"});
  } else {
    origin.container = FirstLabel(labels, {"container", "container_name"});
  }
  origin.is_pod_cgroup = origin.container.empty() && FirstLabel(labels, {"name", "image"}).empty();
  if (origin.container == kPauseContainer) origin.container.clear();
  origin.pod_uid = FirstLabel(labels, {"exported_uid", "uid"});
  if (origin.pod_uid.empty()) origin.pod_uid = PodUidOfCgroup(FirstLabel(labels, {"id"}));
}

}  // namespace

std::string FirstLabel(const Labels& labels, std::initializer_list<std::string_view> keys) {
  const auto found = labels.find(FirstKey(labels, keys));
  return found == labels.end() ? "" : found->second;
}

SeriesOrigin OriginOfSeries(Exporter exporter, const Labels& labels) {
  const std::string node_label =
      FirstKey(labels, {"exported_node", "node", "kubernetes_node", "kubernetes_io_hostname"});
  SeriesOrigin origin{.cluster = FirstLabel(labels, {"cluster", "k8s_cluster_name",
                                                     "kubernetes_cluster", "cluster_name"}),
                      .run = FirstLabel(labels, {"id", "name"}),
                      .node = FirstLabel(labels, {node_label}),
                      .host = FirstLabel(labels, {"instance"})};
  for (const std::string_view label : kPartLabels) {
    // Of the kubelet's two endpoints with the CPU counter, only one says cpu="total".
    if (const std::string value = FirstLabel(labels, {label}); !value.empty() && value != "total") {
      origin.part += (origin.part.empty() ? "" : " ") + value;
    }
  }
  if (const size_t colon = origin.host.rfind(':');
      colon != std::string::npos && !origin.host.ends_with(']')) {
    origin.host.erase(colon);
  }
  if (exporter == Exporter::kMachine || exporter == Exporter::kNodeState) {
    origin.target_label = node_label.empty() ? "instance" : node_label;
  } else {
    ReadPodLabels(exporter, labels, origin);
    if (IsOwnSeries(labels)) origin.target_label = "container_id";
  }
  origin.target = FirstLabel(labels, {origin.target_label});
  return origin;
}

size_t ScraperOfSeries(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels) {
    if (key != "__name__" && std::ranges::count(kPartLabels, key) == 0) {
      text.append(key).append("=").append(value).append("\n");
    }
  }
  return std::hash<std::string>()(text);
}

Identity IdentityOfSeries(const Labels& labels, const SeriesOrigin& origin) {
  Identity identity{.name = origin.container,
                    .cgroup = FirstLabel(labels, {"id"}),
                    .image = FirstLabel(labels, {"image"}),
                    .memory_basis = "working_set"};
  if (!origin.cluster.empty()) identity.labels["cluster"] = origin.cluster;
  if (origin.pod.empty()) {
    const std::string project = FirstLabel(labels, {"container_label_com_docker_compose_project"});
    const std::string service = FirstLabel(labels, {"container_label_com_docker_compose_service"});
    if (!project.empty() && !service.empty()) identity.workload = project + "/" + service;
    return identity;
  }
  const std::string container = origin.is_pod_cgroup ? kSandboxContainer : origin.container;
  identity.name = fmt::format("{}/{}/{}", origin.name_space, origin.pod, container);
  identity.labels["namespace"] = origin.name_space;
  identity.labels["pod"] = origin.pod;
  identity.labels["container"] = container;
  return identity;
}

}  // namespace headroom
