#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/metrics.h"

namespace headroom {

// A query that gives one figure for each series and hour, or several for Slot::kFirstCpuDraw. It
// uses only PromQL that Prometheus 2.26, Mimir, Thanos and VictoriaMetrics all have.
struct Reduction {
  std::string promql;  // SERIES stands for the selector.
  // Where the figure goes. Without a slot, the query gives only the hours in which something
  // changed.
  std::optional<Slot> slot;
  PrometheusMetric::Role role = PrometheusMetric::Role::kGauge;
};

// What a cAdvisor's CPU counters are like, which saves the engine work where they are plain.
struct CpuCounters {
  bool are_per_cpu = false;
  bool may_restart = false;  // Under the same labels.
  bool are_alone = false;    // There are no series of memory, whose samples are counted otherwise.
};

// A summary has what advice and reports need: CPU, memory, throttling, limits, deaths and machines.
bool IsInSummaries(const PrometheusMetric& metric);
// None for a metric that the edge hours tell all about.
std::vector<Reduction> ReductionsOf(const PrometheusMetric& metric, const CpuCounters& counters);

// The time between CPU draws. 2,000 of them give a percentile to within about one point.
int64_t CpuDrawStepMs(const Window& window);

}  // namespace headroom
