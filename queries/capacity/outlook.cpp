#include "queries/capacity/outlook.h"

#include <algorithm>
#include <vector>

#include "queries/capacity/daily_peaks.h"

namespace headroom {
namespace {

PeakBounds SumMachines(const Grid& grid, const NodeTracks& nodes, Resource resource,
                       Outlook& outlook) {
  outlook.capacity = outlook.machines = Curve(grid.steps);
  PeakBounds bounds{Curve(grid.steps), Curve(grid.steps)};
  for (const auto& [name, track] : nodes) {
    const NodeTrack::Side& side = track.sides[resource];
    for (size_t step = 0; step < grid.steps; ++step) {
      // A node that takes another's place within a step must not count beside it.
      const double share =
          RatioIfKnown(OverlapMs(track.sampled, grid.Span(step)), grid.sampled_ms[step])
              .value_or(0);
      AddIfKnown(outlook.capacity[step], ScaledIfKnown(side.allocatable[step], share));
      AddIfKnown(outlook.machines[step], ScaledIfKnown(side.used[step], share));
      RaiseIfKnown(bounds.lower[step], side.highest[step]);
      AddIfKnown(bounds.upper[step], side.highest[step]);
    }
  }
  for (size_t step = 0; step < grid.steps; ++step)
    RaiseIfKnown(bounds.lower[step], outlook.machines[step]);
  return bounds;
}

PeakBounds BoundsOfContainers(const SummedCurves& containers) {
  PeakBounds bounds{containers.used, containers.used_upper_bound};
  for (size_t step = 0; step < bounds.lower.size(); ++step) {
    RaiseIfKnown(bounds.lower[step], containers.largest[step]);
  }
  return bounds;
}

// The steps in which more machines were sampled than ever before.
std::vector<size_t> StepsOfJoins(const Grid& grid, const NodeTracks& nodes, Resource resource) {
  std::vector<size_t> joins;
  int64_t most = 0;
  for (size_t step = 0; step < grid.steps; ++step) {
    const int64_t count = std::ranges::count_if(nodes, [&](const auto& node) {
      return node.second.sides[resource].used[step].has_value();
    });
    if (count > most && std::exchange(most, count) > 0) joins.push_back(step);
  }
  return joins;
}

// The load that a node brings along when its recorder starts is no growth, so the earlier steps get
// it too. Load that moves to a new node makes no jump in `means`, and so changes nothing.
Curve WithoutJumps(Curve curve, const Curve& means, const std::vector<size_t>& joins) {
  for (const size_t join : joins) {
    const std::optional<double> before = means[join - 1];
    const std::optional<double> after = means[std::min(join + 1, means.size() - 1)];
    if (!before || !after || *after <= *before) continue;
    for (size_t step = 0; step < join; ++step) {
      if (curve[step]) AddIfKnown(curve[step], *after - *before);
    }
  }
  return curve;
}

// A node whose recorder is restarting at the window's end still belongs to the fleet.
bool IsInFleetAtEnd(const NodeTrack& track, const Plan& plan) {
  return track.is_sampled_at_end ||
         plan.window.to_ms - track.LastSampledMs() < std::max(3 * plan.resolution_ms, kMinuteMs);
}

}  // namespace

void LookAhead(Fleet& fleet, const Plan& plan, const Grid& grid, const NodeTracks& nodes,
               std::span<const Series* const> machines, std::span<const Series* const> containers,
               bool has_whole_nodes, PerResource<Outlook>& outlooks) {
  PerResource<PeakBounds> bounds;
  bool has_machines = false;
  for (const Resource resource : kResources) {
    Outlook& outlook = outlooks[resource];
    if (outlook.containers.used.empty()) outlook.containers.Resize(grid.steps);
    bounds[resource] = SumMachines(grid, nodes, resource, outlook);
    has_machines = has_machines || std::ranges::any_of(outlook.machines, [](const auto& used) {
                     return used.has_value();
                   });
  }
  for (const Resource resource : kResources) {
    outlooks[resource].forecasts_machines = has_machines;
    if (!has_machines) bounds[resource] = BoundsOfContainers(outlooks[resource].containers);
  }
  const int64_t means_ms =
      FindDailyPeaks(fleet, plan, grid, has_machines ? Subject::kNode : Subject::kContainer,
                     has_machines ? machines : containers, bounds);
  for (const Resource resource : kResources) {
    Outlook& outlook = outlooks[resource];
    std::optional<double> size;
    std::optional<double> allocatable;
    for (const auto& [name, track] : nodes) {
      if (!IsInFleetAtEnd(track, plan)) continue;
      if (track.is_recorded || !has_machines) AddIfKnown(size, track.Total()[resource]);
      AddIfKnown(allocatable, track.Allocatable()[resource]);
    }
    // Some of a node's containers do not have all of it to grow into.
    if (!has_whole_nodes) allocatable.reset();
    if (!has_whole_nodes && !has_machines) size.reset();
    const std::vector<size_t> joins = StepsOfJoins(grid, nodes, resource);
    const Curve& allocated = outlook.containers.allocated;
    outlook.use_forecast =
        ForecastRunOut(grid, WithoutJumps(bounds[resource].lower, outlook.machines, joins), size);
    // Imported rows that are a day long hide the peak within it.
    outlook.use_forecast.peak_means_ms =
        !has_machines && plan.resolution_ms >= kDayMs ? kDayMs : means_ms;
    outlook.allocation_forecast =
        ForecastRunOut(grid, WithoutJumps(allocated, allocated, joins), allocatable);
  }
}

}  // namespace headroom
