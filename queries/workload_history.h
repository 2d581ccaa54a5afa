#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queries/containers.h"

namespace headroom {

// What advice needs of one run during one UTC day, or one hour of a short history.
struct Slice {
  Part memory;
  Part cpu;
  Histogram cpu_histogram;
  std::optional<double> kernel_peak_bytes;
  double cache_bytes = 0;  // What the kernel's peak counts and the working set does not.
  double cpu_periods = 0;
  double throttled_periods = 0;
  Limits limits;  // At its last sample.
};

struct OomKill {
  double count = 0;
  // The container's own limit, if that is what it hit, and not a parent's or the host's.
  std::optional<double> own_limit_bytes;
};

struct SlicedRun {
  Container container;
  Window life;                       // Within the window.
  std::map<int64_t, Slice> slices;   // By their end. Empty if only its kill is in the window.
  std::map<int64_t, OomKill> kills;  // By time.
};

// The runs and replicas of one workload, each once.
using WorkloadHistory = std::vector<SlicedRun>;

struct WorkloadHistories {
  Plan plan;
  int64_t slice_ms = 0;
  std::map<std::string, WorkloadHistory> by_workload;
};

// A name in the selection stands for its whole workload; the filters choose runs.
WorkloadHistories ReadWorkloadHistories(Fleet& fleet, const Window& window,
                                        const Selection& selection);

}  // namespace headroom
