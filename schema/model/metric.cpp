#include "schema/model/metric.h"

#include <vector>

#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr double kPagesPerByte = 1.0 / 4096;
constexpr double kMicrosPerSecond = 1e6;

enum Scope : uint8_t { kOfContainers = 1, kOfNodes = 2, kOfBoth = 3 };

constexpr MetricInfo Define(Metric metric, std::string_view name, std::string_view column,
                            MetricKind kind, Unit unit, Scope scope, std::string_view meaning,
                            std::string_view total_name = {}, std::string_view total_meaning = {}) {
  const bool timed = kind == MetricKind::kRate && unit != Unit::kBytesPerSecond;
  return {.metric = metric,
          .name = name,
          .total_name = total_name,
          .column = column,
          .kind = kind,
          .unit = unit,
          .stored_per_amount = unit == Unit::kBytes ? kPagesPerByte : 1,
          .amounts_per_unit = timed ? kMicrosPerSecond : 1,
          .of_containers = (scope & kOfContainers) != 0,
          .of_nodes = (scope & kOfNodes) != 0,
          .meaning = meaning,
          .total_meaning = total_meaning};
}

constexpr std::array<MetricInfo, kMetricCount> DefineAll() {
  using enum Metric;
  using enum MetricKind;
  using enum Unit;
  return {
      Define(kCpu, "cpu_cores", "cpu_us", kRate, kCores, kOfBoth,
             "CPU seconds per second; 1.0 is one logical CPU", "cpu_core_seconds", "CPU time used"),
      Define(kCpuSystem, "cpu_system_cores", "system_us", kRate, kCores, kOfBoth,
             "The part of cpu_cores spent in the kernel"),
      Define(kCpuSteal, "cpu_steal_cores", "steal_us", kRate, kCores, kOfNodes,
             "CPU that the hypervisor gave to other guests"),
      Define(kCpuPeriods, "", "periods", kCount, kNumber, kOfContainers, "", "cpu_periods",
             "Quota periods in which it wanted CPU"),
      Define(kCpuThrottledPeriods, "", "throttled_periods", kCount, kNumber, kOfContainers, "",
             "cpu_throttled_periods", "Quota periods in which it ran out of quota"),
      Define(kCpuThrottledRatio, "cpu_throttled_ratio", "throttled_ratio", kDerived, kRatio,
             kOfContainers, "Throttled periods / periods; NULL when there was no period"),
      Define(kMemory, "memory_bytes", "memory_pages", kGauge, kBytes, kOfBoth,
             "Working set of a cgroup, RSS or PSS of a process tree, memory in use on a node",
             "memory_byte_seconds", "memory_bytes times seconds"),
      Define(kMemoryUsage, "memory_usage_bytes", "usage_pages", kGauge, kBytes, kOfContainers,
             "All memory charged to it, page cache included"),
      Define(kMemoryAnon, "memory_anon_bytes", "anon_pages", kGauge, kBytes, kOfContainers,
             "Anonymous memory: heap and stacks"),
      Define(kMemoryFile, "memory_file_bytes", "file_pages", kGauge, kBytes, kOfContainers,
             "Page cache, tmpfs included"),
      Define(kSwap, "swap_bytes", "swap_pages", kGauge, kBytes, kOfBoth, "Swap in use"),
      Define(kMemoryPeak, "memory_peak_bytes", "peak_pages", kGauge, kBytes, kOfContainers,
             "The kernel's high-water mark since the start, page cache included"),
      Define(kVmem, "vmem_bytes", "vmem_pages", kGauge, kBytes, kOfBoth,
             "Summed address space of a container; memory plus swap in use on a node"),
      Define(kDiskRead, "disk_read_bytes_per_s", "read_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Read from block devices", "disk_read_bytes", "Bytes read from block devices"),
      Define(kDiskWrite, "disk_write_bytes_per_s", "write_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Written to block devices", "disk_write_bytes", "Bytes written to block devices"),
      Define(kNetRx, "net_rx_bytes_per_s", "rx_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Received; NULL for a container on the host's or another container's network",
             "net_rx_bytes", "Bytes received"),
      Define(kNetTx, "net_tx_bytes_per_s", "tx_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Sent; NULL as for net_rx_bytes_per_s", "net_tx_bytes", "Bytes sent"),
      Define(kCpuPressure, "cpu_pressure_ratio", "cpu_stall_us", kRate, kRatio, kOfBoth,
             "Share of time with some task waiting for CPU"),
      Define(kMemoryPressure, "memory_pressure_ratio", "memory_stall_us", kRate, kRatio, kOfBoth,
             "Share of time with some task waiting for memory"),
      Define(kIoPressure, "io_pressure_ratio", "io_stall_us", kRate, kRatio, kOfBoth,
             "Share of time with some task waiting for I/O"),
      Define(kPids, "pids", "pids", kGauge, kNumber, kOfContainers, "Tasks, threads included"),
      Define(kOomKills, "", "oom_kills", kCount, kNumber, kOfBoth, "", "oom_kills",
             "Processes killed for lack of memory"),
      Define(kOomKillsPerSample, "oom_kills", "sample_kills", kDerived, kNumber, kOfBoth,
             "OOM kills in one sample's interval"),
      Define(kMemoryUsedRatio, "memory_used_ratio", "memory_used", kRelative, kRatio, kOfBoth,
             "memory_bytes / the memory limit, or / a node's total"),
      Define(kCpuUsedRatio, "cpu_used_ratio", "cpu_used", kRelative, kRatio, kOfBoth,
             "cpu_cores / the CPU limit, or / a node's CPUs"),
      Define(kVcoresUsed, "vcores_used", "vcores_used", kRelative, kCores, kOfBoth,
             "cpu_cores in the node's vcores"),
      Define(kUnattributedCpu, "unattributed_cpu_cores", "unattributed_us", kRate, kCores, kOfNodes,
             "CPU that no recorded container used, that of very short-lived ones included"),
      Define(kContainersCpu, "containers_cpu_cores", "containers_us", kRate, kCores, kOfNodes,
             "Summed cpu_cores of its containers"),
      Define(kContainersMemory, "containers_memory_bytes", "containers_pages", kGauge, kBytes,
             kOfNodes, "Summed memory_bytes of its containers at one instant"),
      Define(kAllocatedMemory, "allocated_memory_bytes", "allocated_pages", kGauge, kBytes,
             kOfNodes, "Summed memory allocation of its containers"),
      Define(kAllocatedVcores, "allocated_vcores", "allocated_vcores", kGauge, kCores, kOfNodes,
             "Summed vcore allocation of its containers"),
      Define(kAllocatedContainers, "allocated_containers", "allocated_containers", kGauge, kNumber,
             kOfNodes, "Containers that the ledger counts"),
  };
}

constexpr std::array<MetricInfo, kMetricCount> kMetrics = DefineAll();

constexpr bool InEnumOrder() {
  for (size_t index = 0; index < kMetrics.size(); ++index) {
    if (static_cast<size_t>(kMetrics[index].metric) != index) return false;
  }
  return true;
}
static_assert(InEnumOrder());

std::vector<MetricInfo> Having(bool MetricInfo::* scope) {
  std::vector<MetricInfo> selected;
  for (const MetricInfo& info : kMetrics) {
    if (info.*scope) selected.push_back(info);
  }
  return selected;
}

}  // namespace

const MetricInfo& Info(Metric metric) { return kMetrics[static_cast<size_t>(metric)]; }

std::span<const MetricInfo> MetricsOf(Subject subject) {
  static const std::vector<MetricInfo> of_containers = Having(&MetricInfo::of_containers);
  static const std::vector<MetricInfo> of_nodes = Having(&MetricInfo::of_nodes);
  return subject == Subject::kContainer ? of_containers : of_nodes;
}

std::optional<Metric> FindMetric(Subject subject, std::string_view name) {
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (!name.empty() && info.name == name) return info.metric;
  }
  return std::nullopt;
}

Relation RelationOf(Metric relative, const Yardstick& yardstick) {
  if (relative == Metric::kMemoryUsedRatio) return {Metric::kMemory, yardstick.memory_bytes};
  if (relative == Metric::kCpuUsedRatio) return {Metric::kCpu, yardstick.cpu_cores};
  return {Metric::kCpu, yardstick.cores_per_vcore};
}

void Derive(Sample& sample, const Yardstick& yardstick) {
  using enum Metric;
  Amounts& amounts = sample.amounts;
  amounts.Set(kCpuThrottledRatio,
              RatioIfKnown(amounts.Get(kCpuThrottledPeriods), amounts.Get(kCpuPeriods)));
  amounts.Set(kOomKillsPerSample, amounts.Get(kOomKills));
  for (const Metric relative : {kMemoryUsedRatio, kCpuUsedRatio, kVcoresUsed}) {
    const Relation relation = RelationOf(relative, yardstick);
    amounts.Set(relative, RatioIfKnown(sample.Value(relation.base), relation.divisor));
  }
}

}  // namespace headroom
