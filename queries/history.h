#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "queries/read/plan.h"
#include "queries/read/selection.h"

namespace headroom {

struct Reading {
  std::optional<double> mean, min, max;
};

// One step (time - step, time] of one run, or one raw sample.
struct HistoryPoint {
  int64_t unix_ms = 0;
  int64_t samples = 0;
  int64_t covered_ms = 0;
  std::vector<Reading> readings;  // One for each metric that was asked for.
  size_t limits = 0;              // Index into its run's, as of its last sample.
};

struct RunHistory {
  Container container;
  std::vector<Limits> limits;
  std::vector<HistoryPoint> points;  // In order of time. A step with no sample has no point.
};

struct HistoryRequest {
  std::vector<Metric> metrics;
  // 0 gives each raw sample. It is rounded up to a multiple of what is left of old data.
  int64_t step_ms = 0;
  int64_t most_points = 2'000'000;
};

struct History {
  Plan plan;             // Its resolution is the step.
  bool stepped = false;  // Otherwise each point is a raw sample.
  std::vector<Metric> metrics;
  std::vector<RunHistory> runs;  // By name, then start.

  // `metric` must be one of `metrics`.
  [[nodiscard]] std::optional<double> MeanOf(const HistoryPoint& point, Metric metric) const {
    return point.readings.at(std::ranges::find(metrics, metric) - metrics.begin()).mean;
  }
};

// The plan for steps of that length, which it rounds up to what is left of old data.
Plan PlanSteps(Fleet& fleet, const Window& window, int64_t& step_ms);

// Throws TooLarge if the answer would have too many points.
History QueryHistory(Fleet& fleet, const Window& window, const Selection& selection,
                     const HistoryRequest& request);
// The same, but where packed samples make the points too many, it sets a step of five minutes.
History QueryFinestHistory(Fleet& fleet, const Window& window, const Selection& selection,
                           HistoryRequest& request);

}  // namespace headroom
