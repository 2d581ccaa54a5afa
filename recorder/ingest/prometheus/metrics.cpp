#include "recorder/ingest/prometheus/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "schema/model/devices.h"

namespace headroom {
namespace {

using MetricTable = std::vector<PrometheusMetric>;

void AddCadvisorMetrics(MetricTable& table) {
  using Role = PrometheusMetric::Role;
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.series.name.empty()) continue;
    PrometheusMetric metric{.name = info.series.name, .slot = SlotFor(info.metric)};
    if (info.kind == MetricKind::kCount) metric.role = Role::kCount;
    if (info.kind == MetricKind::kRate) {
      metric.role = info.series.part.first == "interface" ? Role::kNetwork : Role::kRate;
    }
    std::ranges::transform(info.series.selector, metric.patterns.begin(), [](const auto& label) {
      return PrometheusMetric::Pattern{label.first, label.second};
    });
    table.push_back(metric);
  }
  using enum Slot;
  for (const auto& [name, slot] : std::initializer_list<std::pair<std::string_view, Slot>>{
           {"container_spec_memory_limit_bytes", kOwnMemoryLimit},
           {"container_spec_cpu_quota", kCpuQuota},
           {"container_spec_cpu_period", kCpuPeriod},
           {"container_start_time_seconds", kStartedMs},
           {"container_threads_max", kPidsLimit},
           {"headroom_container_vmem_limit_bytes", kVmemLimit},
           {"headroom_container_memory_limit_bytes", kMemoryLimit},
           {"headroom_container_cpu_limit_cores", kCpuLimit},
           {"headroom_container_cpu_weight", kCpuWeight},
           {"headroom_container_memory_request_bytes", kMemoryRequest},
           {"headroom_container_cpu_request_cores", kCpuRequest},
           {"headroom_container_vcores", kVcores},
           {"headroom_container_allocated_memory_bytes", kAllocatedMemory},
           {"headroom_container_allocated_vcores", kAllocatedVcores}}) {
    table.push_back({name, Exporter::kCadvisor, Role::kSpec, slot});
  }
}

void AddKubeStateMetrics(MetricTable& table) {
  using enum PrometheusMetric::Role;
  using enum Exporter;
  const auto add_resources = [&](std::string_view name, Exporter exporter, Slot memory, Slot cpu) {
    table.push_back({name, exporter, kResource, memory, cpu, {{{"resource", "cpu|memory"}}}});
  };
  // Sidecars are init containers.
  for (const char* name :
       {"kube_pod_container_resource_limits", "kube_pod_init_container_resource_limits"}) {
    add_resources(name, kPodState, Slot::kMemoryLimit, Slot::kCpuLimit);
  }
  for (const char* name :
       {"kube_pod_container_resource_requests", "kube_pod_init_container_resource_requests"}) {
    add_resources(name, kPodState, Slot::kMemoryRequest, Slot::kCpuRequest);
  }
  add_resources("kube_node_status_capacity", kNodeState, Slot::kTotalMemory, Slot::kTotalCores);
  add_resources("kube_node_status_allocatable", kNodeState, Slot::kAllocatableMemory,
                Slot::kAllocatableCores);
  table.insert(
      table.end(),
      {{"kube_node_info", kNodeState, kInfo},
       {"kube_pod_info", kPodState, kInfo},
       {"kube_pod_owner", kPodState, kInfo},
       {"kube_horizontalpodautoscaler_info", kPodState, kAutoscaler},
       {"kube_horizontalpodautoscaler_spec_target_metric", kPodState, kAutoscaler},
       {"kube_pod_container_status_restarts_total", kPodState, kRestarts},
       {"kube_pod_container_status_terminated_reason", kPodState, kEndReason},
       {"kube_pod_container_status_last_terminated_reason", kPodState, kLastEndReason},
       {"kube_pod_container_status_last_terminated_exitcode", kPodState, kLastExitCode},
       {"kube_pod_container_status_last_terminated_timestamp", kPodState, kLastEndTime},
       {"kube_pod_init_container_status_restarts_total", kPodState, kRestarts},
       {"kube_pod_init_container_status_terminated_reason", kPodState, kEndReason},
       {"kube_pod_init_container_status_last_terminated_reason", kPodState, kLastEndReason},
       {"kube_pod_init_container_status_last_terminated_exitcode", kPodState, kLastExitCode},
       {"kube_pod_init_container_status_last_terminated_timestamp", kPodState, kLastEndTime}});
}

void AddMachineMetrics(MetricTable& table) {
  using enum PrometheusMetric::Role;
  using enum Metric;
  // Of several names, the first that a machine has counts.
  const auto add = [&](std::initializer_list<std::string_view> names, PrometheusMetric::Role role,
                       Slot slot, PrometheusMetric::Pattern pattern = {}) {
    int rank = 0;
    for (const std::string_view name : names) {
      table.push_back({name, Exporter::kMachine, role, slot, slot, {pattern}, rank++});
    }
  };
  // As in a recording, time that is stolen or spent waiting for I/O is not use.
  add({"node_cpu_seconds_total"}, kRate, SlotFor(kCpu), {"mode", "user|nice|system|irq|softirq"});
  // Privileged time includes the modes dpc and interrupt.
  add({"windows_cpu_time_seconds_total", "windows_cpu_time_total"}, kRate, SlotFor(kCpu),
      {"mode", "user|privileged"});
  add({"node_memory_MemTotal_bytes", "windows_memory_physical_total_bytes",
       "windows_cs_physical_memory_bytes"},
      kSpec, Slot::kTotalMemory);
  // These three give the memory that is left, which MachineSet takes from the total.
  add({"node_memory_MemAvailable_bytes", "windows_memory_available_bytes",
       "windows_os_physical_memory_free_bytes"},
      kGauge, SlotFor(kMemory));
  constexpr PrometheusMetric::Pattern kDisks{"device", kStackedDisks, true};
  add({"node_disk_read_bytes_total"}, kRate, SlotFor(kDiskRead), kDisks);
  add({"node_disk_written_bytes_total"}, kRate, SlotFor(kDiskWrite), kDisks);
  add({"windows_physical_disk_read_bytes_total", "windows_logical_disk_read_bytes_total"}, kRate,
      SlotFor(kDiskRead));
  add({"windows_physical_disk_write_bytes_total", "windows_logical_disk_write_bytes_total"}, kRate,
      SlotFor(kDiskWrite));
  constexpr PrometheusMetric::Pattern kCards{"device", kVirtualLinks, true};
  add({"node_network_receive_bytes_total"}, kRate, SlotFor(kNetRx), kCards);
  add({"node_network_transmit_bytes_total"}, kRate, SlotFor(kNetTx), kCards);
  add({"windows_net_bytes_received_total"}, kRate, SlotFor(kNetRx));
  add({"windows_net_bytes_sent_total"}, kRate, SlotFor(kNetTx));
  add({"node_uname_info", "windows_os_hostname", "windows_cs_hostname"}, kInfo, Slot::kIntervalMs);
}

}  // namespace

bool PrometheusMetric::Selects(const Labels& labels) const {
  return std::ranges::all_of(patterns, [&](const Pattern& pattern) {
    if (pattern.label.empty()) return true;
    const auto found = labels.find(pattern.label);
    const bool matches = found != labels.end() && MatchesAnyOf(pattern.alternatives, found->second);
    return matches != pattern.negated;
  });
}

std::string PrometheusMetric::Matchers() const {
  std::string text;
  for (const auto& [label, alternatives, negated] : patterns) {
    if (!label.empty())
      text += fmt::format("{}{}~\"{}\",", label, negated ? '!' : '=', alternatives);
  }
  return text;
}

std::span<const PrometheusMetric> PrometheusMetrics() {
  static const MetricTable all = [] {
    MetricTable table;
    AddCadvisorMetrics(table);
    AddKubeStateMetrics(table);
    AddMachineMetrics(table);
    return table;
  }();
  return all;
}

const PrometheusMetric* FindPrometheusMetric(std::string_view name) {
  const auto found = std::ranges::find(PrometheusMetrics(), name, &PrometheusMetric::name);
  return found == PrometheusMetrics().end() ? nullptr : &*found;
}

}  // namespace headroom
