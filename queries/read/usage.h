#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "queries/read/scan.h"

namespace headroom {

// One metric over a window. Each is absent where the metric was not known.
struct Statistics {
  std::optional<double> last, mean, min, max, p50, p95, p99;
};

// The use of one container or node over a window.
struct Usage {
  Summary summary;
  int64_t newest_ms = 0;
  int64_t raw_from_ms = INT64_MAX;  // The start of the first sample that was read by itself.
  // The newest sample's values in public units; where raw data has expired, the means of the newest
  // bucket.
  Amounts last;
  const FileSlice* last_slice = nullptr;
  int64_t last_version = 0;  // Of the limits or capacity in that slice.
  // Every value and its weight, while all are raw and there are not too many.
  std::array<std::vector<std::pair<double, int64_t>>, kDistributedMetrics.size()> exact;
  bool has_exact = true;

  [[nodiscard]] Statistics Of(Metric metric) const;
  // These two are absent for a metric that has no histogram. From rollups, each value that they are
  // worked out from is within 1%.
  [[nodiscard]] std::optional<double> Percentile(Metric metric, int percent) const;
  [[nodiscard]] std::optional<double> Deviation(Metric metric) const;
};

// The plan for MeasureUsage. A window with few samples is read raw, so its percentiles are exact.
Plan PlanUsage(Fleet& fleet, const Window& window, Subject subject);

// One for each of the series. `last_slice` is null in those that have no sample in the window.
std::vector<Usage> MeasureUsage(Fleet& fleet, Subject subject, const Plan& plan,
                                std::span<const Series* const> series);

}  // namespace headroom
