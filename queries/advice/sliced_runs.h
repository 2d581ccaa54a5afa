#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "queries/read/catalogue.h"
#include "queries/workloads.h"

namespace headroom {

// What advice needs of one run during one UTC day, or one hour of a short history.
struct Slice {
  Aggregate memory;
  Aggregate cpu;
  Histogram cpu_histogram;
  std::optional<double> kernel_peak_bytes;
  double cache_bytes = 0;  // What the kernel's peak counts and the working set does not.
  double cpu_periods = 0;
  double throttled_periods = 0;
  int64_t samples = 0;
  Limits limits;  // At its last sample.
  // The most that its limits and its machine could have let it use. Absent if nothing bounds it.
  std::optional<double> most_memory_bytes;
  std::optional<double> most_cpu_cores;
};

struct KillOfRun {
  double count = 0;
  // The container's own limit, if that is what it hit, and not a parent's or the host's.
  std::optional<double> own_limit_bytes;
  // The highest limit that may have been in effect then. Absent for a kill by the host.
  std::optional<double> highest_limit_bytes;
  std::optional<double> victim_bytes;
  bool inferred = false;  // It was the only suspect, but nothing named it.
};

struct SlicedRun {
  Container container;
  Window life;                         // Within the window.
  std::map<int64_t, Slice> slices;     // By their end. Empty if only its kill is in the window.
  std::map<int64_t, KillOfRun> kills;  // By time.
  Limits limits_if_sliceless;
  bool running = false;              // At the window's end.
  std::optional<double> node_cores;  // What its node can give to containers.
  // An import without ids holds all of a job's runs as one. These are the ends of those runs.
  std::vector<int64_t> burst_ends_ms;
  // Of a running run: its highest working set by the end of each hour, for up to five days.
  std::vector<std::pair<int64_t, double>> recent_peaks_bytes;

  // Of memory or of CPU, whichever was known for longer.
  [[nodiscard]] int64_t CoveredMs() const;
  // The highest working set, or the kernel's peak less cache if that is higher.
  [[nodiscard]] std::optional<double> PeakBytes() const;
  // From its start to its exit, whatever the window.
  [[nodiscard]] std::optional<int64_t> WallMs() const;
};

struct SlicedRuns {
  Plan plan;
  int64_t slice_ms = 0;
  WorkloadSplit split;
  std::deque<SlicedRun> runs;
};

// Slices are of `tier`, or days where the hours have expired. Pause containers are left out.
SlicedRuns ReadSlicedRuns(Fleet& fleet, const Window& window, const Selection& selection,
                          Tier tier);

}  // namespace headroom
