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

// What is kept of one metric over some samples. Parts merge without loss.
struct Part {
  int64_t covered_ms = 0;  // Time for which the metric was known; 0 means never.
  double sum = 0;          // Of amounts for rates and counts; otherwise of value x milliseconds.
  double min = 0;          // In the public unit, like max.
  double max = 0;

  void Merge(const Part& other);
};

// Any number of samples of one container or node, reduced to a rollup's row.
struct Summary {
  int64_t samples = 0;
  int64_t covered_ms = 0;
  int64_t spell = 0;          // Of the limits at the last sample added.
  bool mixed_spells = false;  // Whether earlier samples had other limits.
  std::array<Part, kMetricCount> parts{};
  std::array<Histogram, kDistributedMetrics.size()> histograms;

  // Leaves the histograms to AddToHistograms, since not every caller needs them.
  void Add(const Sample& sample, int64_t sample_spell);
  void AddToHistograms(const Sample& sample);
  void Merge(const Summary& later);
  // Keeps the memory of the histograms.
  void Clear();
  // Computes the relative metrics of samples that all had the same limits.
  void DeriveRelatives(const Yardstick& yardstick);

  [[nodiscard]] const Part& part(Metric metric) const { return parts[static_cast<size_t>(metric)]; }
  Part& part(Metric metric) { return parts[static_cast<size_t>(metric)]; }

  // Each is in the public unit, and absent if the metric was never known.
  [[nodiscard]] std::optional<double> Mean(Metric metric) const {
    const Part& kept = part(metric);
    if (kept.covered_ms == 0) return std::nullopt;
    const MetricInfo& info = Info(metric);
    const double per_ms = info.accumulates() ? info.amounts_per_unit / kSecondMs : 1;
    // Rounding must not put the mean of equal values beside them.
    return std::clamp(kept.sum / (static_cast<double>(kept.covered_ms) * per_ms),
                      std::min(kept.min, kept.max), kept.max);
  }
  [[nodiscard]] std::optional<double> Min(Metric metric) const {
    return part(metric).covered_ms > 0 ? std::optional(part(metric).min) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> Max(Metric metric) const {
    return part(metric).covered_ms > 0 ? std::optional(part(metric).max) : std::nullopt;
  }
  // The count, or the value times seconds.
  [[nodiscard]] std::optional<double> Total(Metric metric) const;
};

}  // namespace headroom
