#pragma once

#include <optional>
#include <vector>

#include "queries/capacity/runs.h"

namespace headroom {

// One resource of some containers, added up in each step.
struct SummedCurves {
  Curve allocated;
  Curve used;
  Curve largest;           // The highest maximum of any one.
  Curve used_upper_bound;  // As if all had their maxima at once.

  void Resize(size_t steps) { allocated = used = largest = used_upper_bound = Curve(steps); }
  // A run counts by the share of a step's sampled time in which it ran.
  void Add(const Grid& grid, const RunStep& step, Resource resource);
  [[nodiscard]] Peak PeakOn(const Grid& grid) const;
};

// One replica of a workload over time, to set against the limit of one replica.
struct WorkloadPlot {
  struct Point {
    float mean = 0;
    float max = 0;
    float known_ms = 0;  // 0 if the two above are unknown.
    std::optional<float> limit;
    std::optional<float> allocated;
  };

  PerResource<std::vector<Point>> points;

  void Add(const Grid& plot_grid, int64_t unix_ms, const RunStep& step);
};

// Fewer points for each workload as there are more of them, which bounds the size of a page.
Grid PlotGridFor(const Grid& grid, size_t workloads);

}  // namespace headroom
