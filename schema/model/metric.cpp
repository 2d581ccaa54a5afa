#include "schema/model/metric.h"

#include <vector>

#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr double kPagesPerByte = 1.0 / 4096;

enum Scope : uint8_t { kOfContainers = 1, kOfNodes = 2, kOfBoth = 3 };

constexpr MetricInfo Define(Metric metric, std::string_view name, std::string_view column,
                            MetricKind kind, Unit unit, Scope scope, std::string_view meaning,
                            std::string_view total_name = {}, std::string_view total_meaning = {}) {
  return {.metric = metric,
          .name = name,
          .total_name = total_name,
          .column = column,
          .kind = kind,
          .unit = unit,
          .stored_per_amount = unit == Unit::kBytes ? kPagesPerByte : 1,
          .amounts_per_unit = AmountsPerUnit(kind, unit),
          .of_containers = (scope & kOfContainers) != 0,
          .of_nodes = (scope & kOfNodes) != 0,
          .meaning = meaning,
          .total_meaning = total_meaning};
}

// A row gives a metric its columns in every tier, its place in the views, JSON, CSV and imports,
// and its series in Prometheus.
constexpr std::array<MetricInfo, kMetricCount> DefineAll() {
  using enum Metric;
  using enum MetricKind;
  using enum Unit;
  // Dashboards pick real disks by a pattern such as /dev.+
  constexpr SeriesLabel kDisks{"device", "/dev/all"};
  constexpr SeriesLabel kInterfaces{"interface", "all"};
  return {
      Define(kCpu, "cpu_cores", "cpu_us", kRate, kCores, kOfBoth,
             "CPU seconds per second; 1.0 is one logical CPU", "cpu_core_seconds", "CPU time used")
          .AsSeries({"container_cpu_usage_seconds_total", "CPU time used", {"cpu", "total"}}),
      Define(kCpuSystem, "cpu_system_cores", "system_us", kRate, kCores, kOfBoth,
             "The part of cpu_cores spent in the kernel")
          .AsSeries({"container_cpu_system_seconds_total", "CPU time used in the kernel"}),
      Define(kCpuSteal, "cpu_steal_cores", "steal_us", kRate, kCores, kOfNodes,
             "CPU that the hypervisor gave to other guests")
          .AsSeries({"headroom_cpu_steal_seconds_total", "CPU time given to other guests"}),
      Define(kCpuPeriods, "", "periods", kCount, kNumber, kOfContainers, "", "cpu_periods",
             "Quota periods in which it wanted CPU")
          .AsSeries({"container_cpu_cfs_periods_total", "Quota periods in which it wanted CPU"}),
      Define(kCpuThrottledPeriods, "", "throttled_periods", kCount, kNumber, kOfContainers, "",
             "cpu_throttled_periods", "Quota periods in which it ran out of quota")
          .AsSeries({"container_cpu_cfs_throttled_periods_total",
                     "Quota periods in which it ran out of quota"}),
      Define(kCpuThrottledRatio, "cpu_throttled_ratio", "throttled_ratio", kDerived, kRatio,
             kOfContainers, "Throttled periods / periods; NULL when there was no period"),
      Define(kMemory, "memory_bytes", "memory_pages", kGauge, kBytes, kOfBoth,
             "Working set of a cgroup, RSS or PSS of a process tree, memory in use on a node",
             "memory_byte_seconds", "memory_bytes times seconds")
          .AsSeries({"container_memory_working_set_bytes",
                     "Working set of a cgroup, or RSS of a process tree"}),
      Define(kMemoryUsage, "memory_usage_bytes", "usage_pages", kGauge, kBytes, kOfContainers,
             "All memory charged to it, page cache included")
          .AsSeries({"container_memory_usage_bytes", "Memory with the page cache"}),
      Define(kMemoryAnon, "memory_anon_bytes", "anon_pages", kGauge, kBytes, kOfContainers,
             "Anonymous memory: heap and stacks")
          .AsSeries({"container_memory_rss", "Anonymous memory in bytes"}),
      Define(kMemoryFile, "memory_file_bytes", "file_pages", kGauge, kBytes, kOfContainers,
             "Page cache, tmpfs included")
          .AsSeries({"container_memory_cache", "Page cache in bytes"}),
      Define(kSwap, "swap_bytes", "swap_pages", kGauge, kBytes, kOfBoth, "Swap in use")
          .AsSeries({"container_memory_swap", "Swap in use in bytes"}),
      Define(kMemoryPeak, "memory_peak_bytes", "peak_pages", kGauge, kBytes, kOfContainers,
             "The kernel's high-water mark since the start, page cache included")
          .AsSeries({"container_memory_max_usage_bytes", "The kernel's high-water mark"}),
      Define(kVmem, "vmem_bytes", "vmem_pages", kGauge, kBytes, kOfBoth,
             "Summed address space of a container; memory plus swap in use on a node")
          .AsSeries({"headroom_container_vmem_bytes", "Summed address space"}),
      Define(kDiskRead, "disk_read_bytes_per_s", "read_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Read from block devices", "disk_read_bytes", "Bytes read from block devices")
          .AsSeries({"container_fs_reads_bytes_total", "Read from all disks", kDisks}),
      Define(kDiskWrite, "disk_write_bytes_per_s", "write_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Written to block devices", "disk_write_bytes", "Bytes written to block devices")
          .AsSeries({"container_fs_writes_bytes_total", "Written to all disks", kDisks}),
      Define(kNetRx, "net_rx_bytes_per_s", "rx_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Received; NULL for a container on the host's or another container's network",
             "net_rx_bytes", "Bytes received")
          .AsSeries({"container_network_receive_bytes_total", "Received", kInterfaces}),
      Define(kNetTx, "net_tx_bytes_per_s", "tx_bytes", kRate, kBytesPerSecond, kOfBoth,
             "Sent; NULL as for net_rx_bytes_per_s", "net_tx_bytes", "Bytes sent")
          .AsSeries({"container_network_transmit_bytes_total", "Sent", kInterfaces}),
      Define(kCpuPressure, "cpu_pressure_ratio", "cpu_stall_us", kRate, kRatio, kOfBoth,
             "Share of time with some task waiting for CPU")
          .AsSeries({"container_pressure_cpu_waiting_seconds_total",
                     "Time with some task waiting for CPU"}),
      Define(kMemoryPressure, "memory_pressure_ratio", "memory_stall_us", kRate, kRatio, kOfBoth,
             "Share of time with some task waiting for memory")
          .AsSeries({"container_pressure_memory_waiting_seconds_total",
                     "Time with some task waiting for memory"}),
      Define(kIoPressure, "io_pressure_ratio", "io_stall_us", kRate, kRatio, kOfBoth,
             "Share of time with some task waiting for I/O")
          .AsSeries({"container_pressure_io_waiting_seconds_total",
                     "Time with some task waiting for I/O"}),
      Define(kPids, "pids", "pids", kGauge, kNumber, kOfContainers, "Tasks, threads included")
          .AsSeries({"container_threads", "Tasks, threads included"}),
      Define(kOomKills, "", "oom_kills", kCount, kNumber, kOfBoth, "", "oom_kills",
             "Processes killed for lack of memory")
          .AsSeries({"container_oom_events_total", "Processes killed for lack of memory"}),
      Define(kOomKillsPerSample, "oom_kills", "sample_kills", kDerived, kNumber, kOfBoth,
             "OOM kills in one sample's interval"),
      Define(kMemoryShmem, "memory_shmem_bytes", "shmem_pages", kGauge, kBytes, kOfContainers,
             "The part of memory_file_bytes that is tmpfs or shared memory, and cannot be dropped")
          .AsSeries({"headroom_container_memory_shmem_bytes", "tmpfs and shared memory"}),
      Define(kMemoryKernel, "memory_kernel_bytes", "kernel_pages", kGauge, kBytes, kOfContainers,
             "The kernel's memory for it: slab, page tables, stacks, and pipe and socket buffers")
          .AsSeries({"container_memory_kernel_usage", "Kernel memory in bytes"}),
      Define(kMemoryKernelReclaimable, "memory_kernel_reclaimable_bytes", "kernel_cache_pages",
             kGauge, kBytes, kOfContainers,
             "The part of memory_kernel_bytes that caches names and inodes; cgroup v2 only")
          .AsSeries({"headroom_container_memory_kernel_reclaimable_bytes",
                     "Kernel memory that can be dropped"}),
      Define(kMajorFaults, "major_faults_per_s", "major_faults", kRate, kPerSecond, kOfContainers,
             "Page faults that waited for a disk or for swap", "major_faults", "Major page faults")
          .AsSeries({"container_memory_failures_total",
                     "Major page faults",
                     {},
                     {{{"failure_type", "pgmajfault"}, {"scope", "hierarchy"}}}}),
      Define(kRefaults, "refaults_per_s", "refaults", kRate, kPerSecond, kOfContainers,
             "Pages of cache that were dropped and had to be read again", "refaults",
             "Pages read again")
          .AsSeries(
              {"container_memory_workingset_refault_file_total", "Pages of cache read again"}),
      Define(kCpuThrottled, "cpu_throttled_cores", "throttled_us", kRate, kCores, kOfContainers,
             "Seconds held back by its quota per second, summed over CPUs", "cpu_throttled_seconds",
             "Time held back by its quota")
          .AsSeries({"container_cpu_cfs_throttled_seconds_total", "Time held back by its quota"}),
      Define(kMemoryHighEvents, "", "high_events", kCount, kNumber, kOfContainers, "",
             "memory_high_events", "Times it was slowed down for being over memory.high")
          .AsSeries({"container_memory_events_high_total", "Times it was over memory.high"}),
      Define(kForksRefused, "", "forks_refused", kCount, kNumber, kOfContainers, "",
             "forks_refused", "Processes and threads that a limit on tasks kept from starting")
          .AsSeries(
              {"headroom_container_forks_refused_total", "Forks refused at a limit on tasks"}),
      Define(kMemoryUsedRatio, "memory_used_ratio", "memory_used", kRelative, kRatio, kOfBoth,
             "memory_bytes / the memory limit, or / a node's total"),
      Define(kCpuUsedRatio, "cpu_used_ratio", "cpu_used", kRelative, kRatio, kOfBoth,
             "cpu_cores / the CPU limit, or / a node's CPUs"),
      Define(kVcoresUsed, "vcores_used", "vcores_used", kRelative, kCores, kOfBoth,
             "cpu_cores in the node's vcores"),
      Define(kUnattributedCpu, "unattributed_cpu_cores", "unattributed_us", kRate, kCores, kOfNodes,
             "CPU that no recorded container used, that of very short-lived ones included")
          .AsSeries({"headroom_unattributed_cpu_seconds_total",
                     "CPU time that no recorded container used"}),
      Define(kContainersCpu, "containers_cpu_cores", "containers_us", kRate, kCores, kOfNodes,
             "Summed cpu_cores of its containers"),
      Define(kContainersMemory, "containers_memory_bytes", "containers_pages", kGauge, kBytes,
             kOfNodes, "Summed memory_bytes of its containers at one instant"),
      Define(kAllocatedMemory, "allocated_memory_bytes", "allocated_pages", kGauge, kBytes,
             kOfNodes, "Summed memory allocation of its containers")
          .AsSeries({"headroom_allocated_memory_bytes", "Memory allocated"}),
      Define(kAllocatedVcores, "allocated_vcores", "allocated_vcores", kGauge, kCores, kOfNodes,
             "Summed vcore allocation of its containers")
          .AsSeries({"headroom_allocated_vcores", "Vcores allocated"}),
      Define(kAllocatedContainers, "allocated_containers", "allocated_containers", kGauge, kNumber,
             kOfNodes, "Containers that the ledger counts")
          .AsSeries({"headroom_allocated_containers", "Containers in the ledger"}),
  };
}

}  // namespace

constexpr std::array<MetricInfo, kMetricCount> kMetrics = DefineAll();

namespace {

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

Relation RelationOf(Metric relative, const Denominators& denominators) {
  if (relative == Metric::kMemoryUsedRatio) return {Metric::kMemory, denominators.memory_bytes};
  if (relative == Metric::kCpuUsedRatio) return {Metric::kCpu, denominators.cpu_cores};
  return {Metric::kCpu, denominators.cores_per_vcore};
}

void Derive(Sample& sample, const Denominators& denominators) {
  using enum Metric;
  Amounts& amounts = sample.amounts;
  amounts.Set(kCpuThrottledRatio,
              RatioIfKnown(amounts.Get(kCpuThrottledPeriods), amounts.Get(kCpuPeriods)));
  amounts.Set(kOomKillsPerSample, amounts.Get(kOomKills));
  for (const Metric relative : {kMemoryUsedRatio, kCpuUsedRatio, kVcoresUsed}) {
    const Relation relation = RelationOf(relative, denominators);
    amounts.Set(relative, RatioIfKnown(sample.Value(relation.base), relation.divisor));
  }
}

}  // namespace headroom
