#include "recorder/ingest/prometheus/pod_states.h"

#include <algorithm>
#include <tuple>

#include "schema/model/text.h"

namespace headroom {
namespace {

PodOwner OwnerNamedBy(const Labels& labels) {
  const std::string kind = FirstLabel(labels, {"created_by_kind", "owner_kind"});
  if (kind == "<none>" || kind.empty()) return {};
  if (kind == "Node") return {"", kind};
  return OwnerOfController(kind, FirstLabel(labels, {"created_by_name", "owner_name"}),
                           std::nullopt);
}

int64_t DistanceMs(const Window& times, int64_t unix_ms) {
  return std::max<int64_t>({0, times.from_ms - unix_ms, unix_ms - times.to_ms});
}

}  // namespace

PodMatch::PodMatch(std::vector<const PodRecord*> records, const SeriesOrigin& origin,
                   int64_t unix_ms)
    : records_(std::move(records)), container_(origin.container), pod_uid_(origin.pod_uid) {
  // A static pod's cgroup has another uid than its pod, and then only the time can tell.
  const auto has_uid = [&](const PodRecord* each) { return each->origin.pod_uid == pod_uid_; };
  if (!pod_uid_.empty() && std::ranges::any_of(records_, has_uid)) {
    std::erase_if(records_, [&](const PodRecord* each) {
      return !has_uid(each) && !each->origin.pod_uid.empty();
    });
  }
  // A new pod's series can begin while the old one's still repeat, or just after its first sample.
  std::ranges::stable_sort(records_, {}, [&](const PodRecord* each) {
    return std::pair(DistanceMs(each->times, unix_ms + kMinuteMs), -each->times.from_ms);
  });
}

std::string PodMatch::Node() const {
  for (const PodRecord* record : records_) {
    if (!record->origin.node.empty()) return record->origin.node;
  }
  return "";
}

PodOwner PodMatch::Owner() const {
  for (const PodRecord* record : records_) {
    if (!record->owner.kind.empty()) return record->owner;
  }
  return {};
}

bool PodMatch::IsOnHostNetwork() const {
  return std::ranges::any_of(records_, &PodRecord::on_host_network);
}

bool PodMatch::IsInitContainer() const {
  return std::ranges::any_of(records_, [&](const PodRecord* record) {
    const auto found = record->containers.find(container_);
    return found != record->containers.end() && found->second.is_init;
  });
}

void PodMatch::SetResources(StagedRow& row) const {
  SlotSet settled;
  for (const PodRecord* record : records_) {
    const bool is_certain = !pod_uid_.empty() && record->origin.pod_uid == pod_uid_;
    SlotSet given;
    for (const auto& [name, container] : record->containers) {
      if (container_.empty() ? container.is_init : name != container_) continue;
      for (const auto& [slot, history] : container.resources) {
        const bool is_request = slot == Slot::kMemoryRequest || slot == Slot::kCpuRequest;
        if (settled.Has(slot) || (container_.empty() && !is_request) ||
            (!is_certain && DistanceMs(history.times(), row.unix_ms) > 2 * kLookbackMs)) {
          continue;
        }
        const double others = given.Has(slot) ? row.Get(slot).value_or(0) : 0;
        row.Set(slot, others + history.Around(row.unix_ms).value_or(0));
        given.Set(slot);
      }
    }
    for (const Slot slot : given) settled.Set(slot);
  }
}

void PodStates::Add(const PrometheusMetric& metric, const Labels& labels,
                    const SeriesOrigin& origin, PrometheusPoints points) {
  using enum PrometheusMetric::Role;
  roles_.insert(metric.role);
  Widen(cluster_times_.try_emplace(origin.cluster, kNoTimes).first->second, points);
  if (metric.role == kAutoscaler) {
    AddAutoscaler(labels, origin, points);
    return;
  }
  if (origin.pod.empty()) return;
  // The `node` of the other metrics may be where kube-state-metrics itself runs.
  const bool names_node = metric.name == "kube_pod_info" || metric.role == kResource;
  const std::string node = names_node ? origin.node : "";
  PodRecord& record = records_[origin.PodKey()][origin.pod_uid.empty() ? node : origin.pod_uid];
  record.origin = {.cluster = origin.cluster,
                   .name_space = origin.name_space,
                   .pod = origin.pod,
                   .pod_uid = origin.pod_uid,
                   .node = node.empty() ? record.origin.node : node};
  Widen(record.times, points);
  if (metric.role == kInfo) {
    if (PodOwner owner = OwnerNamedBy(labels); !owner.kind.empty()) record.owner = std::move(owner);
    record.on_host_network =
        record.on_host_network || FirstLabel(labels, {"host_network"}) == "true";
    return;
  }
  if (origin.container.empty()) return;
  PodRecord::Container& container = record.containers[origin.container];
  container.is_init = metric.name.starts_with("kube_pod_init_");
  if (metric.role == kResource) {
    const bool is_cpu = FirstLabel(labels, {"resource"}) == "cpu";
    container.resources[is_cpu ? metric.cpu_slot : metric.slot].Add(points);
  } else {
    container.deaths.Add(metric.role, labels, points);
  }
}

void PodStates::AddAutoscaler(const Labels& labels, const SeriesOrigin& origin,
                              PrometheusPoints points) {
  Autoscaler& autoscaler = autoscalers_[origin.cluster + "\n" + origin.name_space]
                                       [FirstLabel(labels, {"horizontalpodautoscaler"})];
  Widen(autoscaler.times, points);
  if (const std::string target = FirstLabel(labels, {"scaletargetref_name"}); !target.empty()) {
    autoscaler.target = target;
  }
  const std::string resource = FirstLabel(labels, {"metric_name"});
  autoscaler.has_metrics = autoscaler.has_metrics || !resource.empty();
  if (FirstLabel(labels, {"metric_target_type"}) == "utilization") {
    Widen(autoscaler.resources.try_emplace(resource, kNoTimes).first->second, points);
  }
}

PodMatch PodStates::Match(const SeriesOrigin& origin, int64_t unix_ms) const {
  const auto found = records_.find(origin.PodKey());
  if (found == records_.end()) return {};
  std::vector<const PodRecord*> records;
  for (const auto& [uid, record] : found->second) records.push_back(&record);
  return {std::move(records), origin, unix_ms};
}

int64_t PodStates::BaselineMs(const std::string& cluster) const {
  return cluster_times_.at(cluster).from_ms + (10 * kSecondMs);
}

std::string PodStates::AutoscaledResources(const SeriesOrigin& origin, const std::string& owner,
                                           int64_t since_ms) const {
  const auto found = autoscalers_.find(origin.cluster + "\n" + origin.name_space);
  if (found == autoscalers_.end()) return "";
  std::set<std::string> resources;
  for (const auto& [name, autoscaler] : found->second) {
    // `kubectl autoscale` names it after its target, and has it watch CPU.
    if ((autoscaler.target.empty() ? name : autoscaler.target) != owner) continue;
    if (!autoscaler.has_metrics && autoscaler.times.to_ms >= since_ms) resources.insert("cpu");
    for (const auto& [resource, times] : autoscaler.resources) {
      if (times.to_ms >= since_ms) resources.insert(resource);
    }
  }
  return Join(std::vector(resources.begin(), resources.end()), ",");
}

}  // namespace headroom
