#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "schema/model/histogram.h"
#include "schema/model/metric.h"

namespace headroom {

// The metrics that have percentiles.
inline constexpr std::array kDistributedMetrics{Metric::kCpu, Metric::kMemory};

// What is kept of one metric over some samples. Aggregates merge without loss.
struct Aggregate {
  int64_t covered_ms = 0;  // Time for which the metric was known; 0 means never.
  double sum = 0;          // Of amounts for rates and counts; otherwise of value x milliseconds.
  double min = 0;          // In the public unit, like max.
  double max = 0;

  void Merge(const Aggregate& other) {
    if (other.covered_ms == 0) return;
    min = covered_ms == 0 ? other.min : std::min(min, other.min);
    max = covered_ms == 0 ? other.max : std::max(max, other.max);
    covered_ms += other.covered_ms;
    sum += other.sum;
  }
  // The count, or the value times seconds.
  [[nodiscard]] std::optional<double> Total(Metric metric) const;
  // In the public unit, and absent if the metric was never known.
  [[nodiscard]] std::optional<double> Mean(Metric metric) const {
    if (covered_ms == 0) return std::nullopt;
    const MetricInfo& info = Info(metric);
    const double per_ms = info.accumulates() ? info.amounts_per_unit / kSecondMs : 1;
    // Rounding must not put the mean of equal values beside them.
    return std::clamp(sum / (static_cast<double>(covered_ms) * per_ms), std::min(min, max), max);
  }
};

inline Aggregate AggregateOf(const Sample& sample, Metric metric) {
  if (!sample.amounts.known().Has(metric)) return {};
  const double amount = sample.amounts.Get(metric).value_or(0);
  const MetricInfo& info = Info(metric);
  const double value = info.kind == MetricKind::kRate ? sample.Value(metric).value_or(0) : amount;
  const double sum = info.accumulates() ? amount : value * static_cast<double>(sample.interval_ms);
  return {sample.interval_ms, sum, value, value};
}

// Any number of samples of one container or node, reduced to a rollup's row.
struct Summary {
  int64_t samples = 0;
  int64_t covered_ms = 0;
  int64_t version = 0;          // Of the limits at the last sample added.
  bool mixed_versions = false;  // Whether earlier samples had other limits.
  std::array<Aggregate, kMetricCount> parts{};
  std::array<Histogram, kDistributedMetrics.size()> histograms;

  // Leaves the histograms to AddToHistograms, since not every caller needs them.
  void Add(const Sample& sample, int64_t sample_version);
  void AddToHistograms(const Sample& sample);
  void Merge(const Summary& later);
  // Keeps the memory of the histograms.
  void Clear();
  // Computes the relative metrics of samples that all had the same limits.
  void DeriveRelatives(const Denominators& denominators);

  [[nodiscard]] const Aggregate& part(Metric metric) const {
    return parts[static_cast<size_t>(metric)];
  }
  Aggregate& part(Metric metric) { return parts[static_cast<size_t>(metric)]; }

  // Each is in the public unit, and absent if the metric was never known.
  [[nodiscard]] std::optional<double> Mean(Metric metric) const {
    return part(metric).Mean(metric);
  }
  [[nodiscard]] std::optional<double> Min(Metric metric) const {
    return part(metric).covered_ms > 0 ? std::optional(part(metric).min) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> Max(Metric metric) const {
    return part(metric).covered_ms > 0 ? std::optional(part(metric).max) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> Total(Metric metric) const {
    return part(metric).Total(metric);
  }
};

}  // namespace headroom
