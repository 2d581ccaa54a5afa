#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queries/advice/advice.h"

namespace headroom {

// One finished run against what it asked for, over its whole life.
struct RunEfficiency {
  Container container;
  std::optional<int64_t> wall_ms;
  std::optional<double> coverage;
  std::optional<double> requested_cores;  // The request, or else its own limit, like the next.
  std::optional<double> requested_bytes;
  std::optional<double> cpu_core_seconds;
  std::optional<double> cpu_mean_cores;
  std::optional<double> peak_bytes;
  double oom_kills = 0;  // Of any of its processes.
  Sizing next;           // From this run alone.
};

// The sum of some runs. A run counts for a resource only if its request and its use are known.
struct EfficiencyLine {
  std::string key;  // Empty for the total, and for the unlabelled.
  int64_t runs = 0;
  int64_t abnormal_runs = 0;
  int64_t oom_killed_runs = 0;
  int64_t wall_ms = 0;
  std::optional<double> requested_core_hours;
  std::optional<double> used_core_hours;
  std::optional<double> requested_gib_hours;
  std::optional<double> peak_gib_hours;  // Each run's peak for all of its wall time.
};

struct Efficiency {
  Plan plan;  // Its window is the one in which the runs ended.
  std::string by;
  std::vector<RunEfficiency> runs;     // Newest first.
  std::vector<EfficiencyLine> groups;  // Those with the most idle core-hours first.
  EfficiencyLine total;
};

Efficiency QueryEfficiency(Fleet& fleet, const Window& window, Selection selection,
                           const std::string& by);

}  // namespace headroom
