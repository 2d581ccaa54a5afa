#include "queries/capacity/curves.h"

#include <algorithm>

namespace headroom {

void SummedCurves::Add(const Grid& grid, const RunStep& step, Resource resource) {
  if (used.empty()) Resize(grid.steps);
  const RunStep::Side& side = step.sides[resource];
  const double whole_ms = std::max(grid.sampled_ms[step.step], step.covered_ms);
  if (side.has_allocation) AddIfKnown(allocated[step.step], side.allocated_ms / whole_ms);
  if (side.known_ms == 0) return;
  AddIfKnown(used[step.step], side.used_ms / side.known_ms * step.covered_ms / whole_ms);
  RaiseIfKnown(largest[step.step], side.max);
  AddIfKnown(used_upper_bound[step.step], std::max(0.0, side.max - side.earlier_max));
}

Peak SummedCurves::PeakOn(const Grid& grid) const {
  if (used.empty()) return {};
  const auto highest = std::ranges::max_element(used);
  return {*highest, std::ranges::max(used_upper_bound), grid.Span(highest - used.begin())};
}

void WorkloadPlot::Add(const Grid& plot_grid, int64_t unix_ms, const RunStep& step) {
  const size_t plot_step = plot_grid.StepOf(unix_ms);
  for (const Resource resource : kResources) {
    const RunStep::Side& side = step.sides[resource];
    points[resource].resize(plot_grid.steps);
    Point& point = points[resource][plot_step];
    if (side.limit)
      point.limit = std::max(point.limit.value_or(0), static_cast<float>(*side.limit));
    if (side.has_allocation) {
      point.allocated = std::max(point.allocated.value_or(0),
                                 static_cast<float>(side.allocated_ms / step.covered_ms));
    }
    if (side.known_ms == 0) continue;
    const double known_ms = point.known_ms + side.known_ms;
    point.mean =
        static_cast<float>((double{point.mean} * point.known_ms + side.used_ms) / known_ms);
    point.max = std::max(point.max, static_cast<float>(side.max));
    point.known_ms = static_cast<float>(known_ms);
  }
}

Grid PlotGridFor(const Grid& grid, size_t workloads) {
  const size_t most_points = std::clamp<size_t>(60'000 / std::max<size_t>(1, workloads), 32, 250);
  const size_t joined = std::max<size_t>(1, (grid.steps + most_points - 1) / most_points);
  return {grid.from_ms, grid.step_ms * static_cast<int64_t>(joined),
          (grid.steps + joined - 1) / joined};
}

}  // namespace headroom
