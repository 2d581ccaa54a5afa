#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "queries/portion.h"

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
  int64_t last_spell = 0;
  // Every value and its weight, while all are raw and there are not too many.
  std::array<std::vector<std::pair<double, int64_t>>, kDistributedMetrics.size()> exact;
  bool has_exact = true;

  [[nodiscard]] Statistics Of(Metric metric) const;
  // These two are absent for a metric that has no histogram. From rollups, each value that they are
  // worked out from is within 1%.
  [[nodiscard]] std::optional<double> Percentile(Metric metric, int percent) const;
  [[nodiscard]] std::optional<double> Deviation(Metric metric) const;
  // Adds the same container's or node's use in another portion, and returns whether that has the
  // newest sample.
  bool Add(Usage other);
};

enum class Percentiles : uint8_t { kWanted, kNotWanted };

// The plan for MeasureUsage. A window with few samples is read raw, so its percentiles are exact.
Plan PlanUsage(Fleet& fleet, const Window& window, Subject subject);

// By row id, for each member that has a sample in the plan's window.
std::map<int64_t, Usage> MeasureUsage(const Portion& portion, Percentiles percentiles);

}  // namespace headroom
