#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "queries/capacity_nodes.h"
#include "queries/portion.h"
#include "queries/trend.h"

namespace headroom {

// Memory is fitted over each of these times before the window's end, so that a leak shows whether
// it is old or new.
inline constexpr std::array<int64_t, 3> kGrowthSpansMs{INT64_MAX, 7 * kDayMs, kDayMs};

// One run within one step of the grid.
struct RunStep {
  struct Side {
    double known_ms = 0;
    double used_ms = 0;       // The amount times milliseconds, like the next.
    double allocated_ms = 0;  // Over all sampled time, even where use is unknown.
    double max = 0;
    bool has_allocation = false;
    std::optional<double> limit;  // At the step's end.
    double earlier_max = 0;       // In the parts of the step that other files gave.
  };

  size_t step = 0;
  double covered_ms = 0;
  PerResource<Side> sides;
};

// One run over a report's window, joined across files.
struct RunTrack {
  struct Side {
    double known_ms = 0;
    double used_ms = 0;  // The amount times milliseconds, like the next two.
    double used_of_allocated_ms = 0;
    std::optional<double> allocated_ms;
    std::optional<double> max;
  };
  struct Growth {
    LineFit line;  // Of bytes over milliseconds from the window's end.
    Window span;
  };

  Container container;
  const NodeTrack* node = nullptr;
  bool nested = false;   // Its parent is selected too, so sums leave it out.
  bool running = false;  // At the window's end.
  Limits limits;         // The latest in the window.
  double covered_ms = 0;
  PerResource<Side> sides;
  std::optional<double> highest_memory_ratio;  // Of the limit then in effect.
  double cpu_pinned_ms = 0;                    // Spent near its CPU limit.
  double periods = 0;
  double throttled_periods = 0;
  double oom_kills = 0;
  std::array<Growth, kGrowthSpansMs.size()> growth;

  [[nodiscard]] Spend SpendOf(Resource resource) const;
  // Nothing is known of it after its node's last sample.
  [[nodiscard]] int64_t LastWatchedMs() const {
    return node == nullptr ? INT64_MAX : node->LastSampledMs();
  }
};

// What the ledger counts, with CPU in cores even where a vcore is something else.
MaybeAmounts AllocationOf(const Limits& limits);

// The selected runs that lived in the window, with no more than who they are.
std::vector<RunTrack> FindRuns(std::span<const Portion> portions, const Selection& selection,
                               const NodeTracks& nodes);

// Fills in the rest, and shows each step of each run to `visit`, with the run's index.
void MeasureRuns(std::span<const Portion> portions, const Grid& grid, std::vector<RunTrack>& runs,
                 const std::function<void(size_t run, const RunStep&)>& visit);

}  // namespace headroom
