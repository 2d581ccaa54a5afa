#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "queries/advice/sliced_runs.h"

namespace headroom {

// The runs and replicas of one workload, each once.
using WorkloadHistory = std::span<const SlicedRun>;

struct WorkloadHistories {
  Plan plan;
  int64_t slice_ms = 0;
  WorkloadSplit split;
  std::map<WorkloadKey, std::vector<SlicedRun>> by_workload;
};

// Of the runs with a sample or a kill. A name in the selection stands for its whole workload; the
// filters choose runs. Without `tier`, slices are days, or hours in a history of under three days.
WorkloadHistories ReadWorkloadHistories(Fleet& fleet, const Window& window,
                                        const Selection& selection,
                                        std::optional<Tier> tier = std::nullopt);

}  // namespace headroom
