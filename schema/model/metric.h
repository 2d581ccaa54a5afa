#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "schema/model/enum_set.h"
#include "schema/model/known.h"
#include "schema/model/time.h"

namespace headroom {

// What a series is about. Both kinds share the storage, rollup and query code.
enum class Subject : uint8_t { kContainer, kNode };
inline constexpr std::array kSubjects{Subject::kContainer, Subject::kNode};

enum class Metric : uint8_t {
  kCpu,
  kCpuSystem,
  kCpuSteal,
  kCpuPeriods,
  kCpuThrottledPeriods,
  kCpuThrottledRatio,
  kMemory,
  kMemoryUsage,
  kMemoryAnon,
  kMemoryFile,
  kSwap,
  kMemoryPeak,
  kVmem,
  kDiskRead,
  kDiskWrite,
  kNetRx,
  kNetTx,
  kCpuPressure,
  kMemoryPressure,
  kIoPressure,
  kPids,
  kOomKills,
  kOomKillsPerSample,
  kMemoryShmem,  // The first of the appended metrics: see MetricInfo::is_appended.
  kMemoryKernel,
  kMemoryKernelReclaimable,
  kMajorFaults,
  kRefaults,
  kCpuThrottled,
  kMemoryHighEvents,
  kForksRefused,
  // A new metric goes here.
  kMemoryUsedRatio,
  kCpuUsedRatio,
  kVcoresUsed,
  kUnattributedCpu,
  kContainersCpu,
  kContainersMemory,
  kAllocatedMemory,
  kAllocatedVcores,
  kAllocatedContainers,
  kEnd,  // Not a metric.
};
inline constexpr size_t kMetricCount = static_cast<size_t>(Metric::kEnd);
using MetricSet = EnumSet<Metric, kMetricCount>;

enum class MetricKind : uint8_t {
  kRate,      // A sample holds the amount gained in its interval; the value is that per second.
  kGauge,     // A sample holds the level at its end.
  kCount,     // A sample holds the events in its interval; only the total is of interest.
  kDerived,   // Computed from other metrics of the same sample.
  kRelative,  // Another metric against a limit, so rollups need it only where the limit changed.
};

enum class Unit : uint8_t { kCores, kBytes, kBytesPerSecond, kPerSecond, kRatio, kNumber };

// A rate of cores or a ratio is time per time, and its amounts are microseconds. The amounts of any
// other rate are bytes or events.
constexpr double AmountsPerUnit(MetricKind kind, Unit unit) {
  return kind == MetricKind::kRate && (unit == Unit::kCores || unit == Unit::kRatio) ? 1e6 : 1;
}

using SeriesLabel = std::pair<std::string_view, std::string_view>;

struct MetricInfo {
  struct Series {
    std::string_view name;  // In Prometheus, for /metrics, `push` and `import`.
    std::string_view help;
    // cAdvisor's label for a device, an interface or a CPU, with our value for the sum of all.
    SeriesLabel part;
    // The labels that pick this metric out of a family that holds others too.
    std::array<SeriesLabel, 2> selector;
  };

  Metric metric;
  std::string_view name;        // Public name of the value; empty for a count.
  std::string_view total_name;  // Public name of its sum over time, if it has one.
  std::string_view column;      // Private column.
  MetricKind kind;
  Unit unit;
  // Stored numbers are amounts times this: chosen so that kernel values are small integers.
  double stored_per_amount;
  double amounts_per_unit;
  bool of_containers;
  bool of_nodes;
  std::string_view meaning;
  std::string_view total_meaning;
  Series series;

  [[nodiscard]] constexpr MetricInfo AsSeries(const Series& given) const {
    MetricInfo info = *this;
    info.series = given;
    return info;
  }
  // Whether a sample holds what was gained in its interval, so that samples add up.
  [[nodiscard]] bool accumulates() const {
    return kind == MetricKind::kRate || kind == MetricKind::kCount;
  }
  // Format 1 lacked it. Its columns come last in a view or a CSV, so that the others keep their
  // places for a program that reads by position.
  [[nodiscard]] bool is_appended() const {
    return metric >= Metric::kMemoryShmem && metric < Metric::kMemoryUsedRatio;
  }
  [[nodiscard]] bool in_samples() const {
    return kind != MetricKind::kDerived && kind != MetricKind::kRelative;
  }
};

extern const std::array<MetricInfo, kMetricCount> kMetrics;
inline const MetricInfo& Info(Metric metric) { return kMetrics[static_cast<size_t>(metric)]; }
// A subject's metrics, in the order of its columns.
std::span<const MetricInfo> MetricsOf(Subject subject);
std::optional<Metric> FindMetric(Subject subject, std::string_view name);

// One number per metric, each possibly unknown. Amounts are microseconds for CPU and pressure,
// bytes for memory, disk and network, and otherwise plain numbers.
class Amounts {
 public:
  [[nodiscard]] std::optional<double> Get(Metric metric) const {
    return known_.Has(metric) ? std::optional(amounts_[static_cast<size_t>(metric)]) : std::nullopt;
  }
  template <typename Number>
  void Set(Metric metric, std::optional<Number> amount) {
    known_.Set(metric, amount.has_value());
    amounts_[static_cast<size_t>(metric)] = static_cast<double>(amount.value_or(0));
  }
  void Set(Metric metric, double amount) { Set(metric, std::optional(amount)); }
  [[nodiscard]] const MetricSet& known() const { return known_; }
  bool operator==(const Amounts&) const = default;

 private:
  std::array<double, kMetricCount> amounts_{};
  MetricSet known_;
};

// The use of one container or node in the interval that ends at its tick's time.
struct Sample {
  int64_t interval_ms = 0;
  Amounts amounts;

  // The metric in its public unit.
  [[nodiscard]] std::optional<double> Value(Metric metric) const {
    const MetricInfo& info = Info(metric);
    if (info.kind != MetricKind::kRate) return amounts.Get(metric);
    return RatioIfKnown(amounts.Get(metric),
                        static_cast<double>(interval_ms) * (info.amounts_per_unit / kSecondMs));
  }
};

// The memory that the kernel cannot drop to make room: heap, tmpfs and its own, less its caches.
// `bytes_of` gives a memory metric. Where the parts are unknown, `memory_bytes` stands in.
template <typename BytesOf>
std::optional<double> UnreclaimableBytes(const BytesOf& bytes_of) {
  using enum Metric;
  const std::optional<double> working_set = bytes_of(kMemory);
  const std::optional<double> anon = bytes_of(kMemoryAnon);
  if (!anon) return working_set;
  double bytes = *anon + bytes_of(kMemoryShmem).value_or(0);
  // cgroup v1 does not tell the kernel's caches from the rest, so none of its memory counts there.
  if (const std::optional<double> caches = bytes_of(kMemoryKernelReclaimable)) {
    bytes += std::max(0.0, bytes_of(kMemoryKernel).value_or(0) - *caches);
  }
  // Pages given back with MADV_FREE are still anonymous, but have left the working set.
  return std::min(bytes, working_set.value_or(bytes));
}

// What the relative metrics are measured against.
struct Denominators {
  std::optional<double> memory_bytes;
  std::optional<double> cpu_cores;
  std::optional<double> cores_per_vcore;
};

// A relative metric is `base / divisor`.
struct Relation {
  Metric base;
  std::optional<double> divisor;
};
Relation RelationOf(Metric relative, const Denominators& denominators);

// Fills in the derived and relative metrics.
void Derive(Sample& sample, const Denominators& denominators);

}  // namespace headroom
