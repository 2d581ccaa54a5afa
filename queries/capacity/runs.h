#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "queries/capacity/nodes.h"
#include "queries/line_fit.h"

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

  const Container* container = nullptr;
  const NodeTrack* node = nullptr;
  bool nested = false;             // Its parent is selected too, so sums leave it out.
  bool running = false;            // At the window's end.
  const Limits* limits = nullptr;  // At the window's end, or else its last.
  // It or a run like it was OOM-killed, so the memory that it left unused is not waste.
  bool is_short_of_memory = false;
  double covered_ms = 0;
  PerResource<Side> sides;
  std::optional<double> highest_memory_ratio;  // Of the limit then in effect.
  double cpu_pinned_ms = 0;                    // Spent near its CPU limit.
  bool is_pinned_time_unsure = false;  // A rollup row was near it for only a part of its time.
  // The last time at which each was so. A row of a rollup counts by its end.
  int64_t killed_ms = kAllTime.from_ms;
  int64_t near_memory_limit_ms = kAllTime.from_ms;
  int64_t short_of_cpu_ms = kAllTime.from_ms;
  std::optional<double> tight_limit_bytes;  // The highest at which it was killed, or nearly.
  double periods = 0;
  double throttled_periods = 0;
  double oom_kills = 0;
  std::array<Growth, kGrowthSpansMs.size()> growth;
  // By step, where one file had only a part of it and another may have the rest.
  std::map<size_t, PerResource<double>> max_of_partial_steps;

  [[nodiscard]] Spend SpendOf(Resource resource) const;
  // Nothing is known of it after its node's last sample.
  [[nodiscard]] int64_t LastWatchedMs() const {
    return node == nullptr ? INT64_MAX : node->LastSampledMs();
  }
};

// What the ledger counts, with CPU in cores even where a vcore is something else.
MaybeAmounts AllocationOf(const Limits& limits);

// One for each run, with no more than who it is and its state. They refer to the runs.
std::vector<RunTrack> TrackRuns(const std::deque<Run>& runs, const NodeTracks& nodes,
                                int64_t to_ms);

// Fills in the rest, and shows each step of each run to `visit`, with the run's index.
void MeasureRuns(Fleet& fleet, const Plan& plan, const Grid& grid, const std::deque<Run>& runs,
                 std::vector<RunTrack>& tracks,
                 const std::function<void(size_t run, const RunStep&)>& visit);

}  // namespace headroom
