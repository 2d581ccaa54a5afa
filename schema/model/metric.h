#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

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
  kMemoryUsedRatio,
  kCpuUsedRatio,
  kVcoresUsed,
  kUnattributedCpu,
  kContainersCpu,
  kContainersMemory,
  kAllocatedMemory,
  kAllocatedVcores,
  kAllocatedContainers,
};
inline constexpr size_t kMetricCount = static_cast<size_t>(Metric::kAllocatedContainers) + 1;

enum class MetricKind : uint8_t {
  kRate,      // A sample holds the amount gained in its interval; the value is that per second.
  kGauge,     // A sample holds the level at its end.
  kCount,     // A sample holds the events in its interval; only the total is of interest.
  kDerived,   // Computed from other metrics of the same sample.
  kRelative,  // Another metric against a limit, so rollups need it only where the limit changed.
};

enum class Unit : uint8_t { kCores, kBytes, kBytesPerSecond, kRatio, kNumber };

struct MetricInfo {
  Metric metric;
  std::string_view name;        // Public name of the value; empty for a count.
  std::string_view total_name;  // Public name of its sum over time, if it has one.
  std::string_view column;      // Private column.
  MetricKind kind;
  Unit unit;
  // Stored numbers are amounts times this: chosen so that kernel values are small integers.
  double stored_per_amount;
  // Amounts in one public unit: CPU and stall time are sampled in microseconds.
  double amounts_per_unit;
  bool of_containers;
  bool of_nodes;
  std::string_view meaning;
  std::string_view total_meaning;

  // Whether a sample holds what was gained in its interval, so that samples add up.
  [[nodiscard]] bool accumulates() const {
    return kind == MetricKind::kRate || kind == MetricKind::kCount;
  }
  [[nodiscard]] bool in_samples() const {
    return kind != MetricKind::kDerived && kind != MetricKind::kRelative;
  }
};

const MetricInfo& Info(Metric metric);
// A subject's metrics, in the order of its columns.
std::span<const MetricInfo> MetricsOf(Subject subject);
std::optional<Metric> FindMetric(Subject subject, std::string_view name);

// One number per metric, each possibly unknown. Amounts are microseconds for CPU and pressure,
// bytes for memory, disk and network, and otherwise plain numbers.
class Amounts {
 public:
  [[nodiscard]] std::optional<double> Get(Metric metric) const {
    const auto index = static_cast<size_t>(metric);
    return ((known_ >> index) & 1U) != 0 ? std::optional(amounts_[index]) : std::nullopt;
  }
  template <typename Number>
  void Set(Metric metric, std::optional<Number> amount) {
    const auto index = static_cast<size_t>(metric);
    known_ &= ~(uint64_t{1} << index);
    known_ |= uint64_t{amount.has_value()} << index;
    amounts_[index] = static_cast<double>(amount.value_or(0));
  }
  void Set(Metric metric, double amount) { Set(metric, std::optional(amount)); }
  // A bit for each metric that has an amount.
  [[nodiscard]] uint64_t known() const { return known_; }
  bool operator==(const Amounts&) const = default;

 private:
  std::array<double, kMetricCount> amounts_{};
  uint64_t known_ = 0;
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

// What the relative metrics are measured against.
struct Yardstick {
  std::optional<double> memory_bytes;
  std::optional<double> cpu_cores;
  std::optional<double> cores_per_vcore;
};

// A relative metric is `base / divisor`.
struct Relation {
  Metric base;
  std::optional<double> divisor;
};
Relation RelationOf(Metric relative, const Yardstick& yardstick);

// Fills in the derived and relative metrics.
void Derive(Sample& sample, const Yardstick& yardstick);

}  // namespace headroom
