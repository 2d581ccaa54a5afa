#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "queries/events.h"
#include "queries/web/recorders.h"
#include "queries/web/search.h"
#include "queries/workloads.h"

namespace headroom {

// A container's latest run in the period. It stands for the ended runs of its name on its node.
struct OverviewRow {
  const Run* run = nullptr;
  RunState state = RunState::kUnknown;  // At the period's end.
  int64_t earlier_runs = 0;
  const Run* last_death = nullptr;  // Of the earlier runs, the last that ended abnormally.
  bool is_found = false;            // By the search, in this run or an earlier one.
  // At its last sample. An ended run has neither.
  std::optional<double> memory_bytes;
  std::optional<double> cpu_cores;
};

struct OverviewNode {
  RecordedNode recorded;
  Capacity capacity;
  Amounts last;  // In public units.
  int64_t running = 0;
};

// The rows point into `runs`, which point into the fleet.
struct Overview {
  std::deque<Run> runs;
  WorkloadSplit split;
  std::vector<OverviewRow> rows;    // Those found: killed, then running, the fullest first.
  std::vector<OverviewNode> nodes;  // Those that are found, or have a row.
  // Each container's last OOM kill or abnormal ending, whatever the search, in order of time.
  std::vector<RecordedEvent> deaths;
  std::vector<int64_t> earlier_deaths;  // For each of those.
  std::set<std::string> label_keys;
};

// It reads only the last samples, so its cost does not grow with the period's length.
Overview QueryOverview(Fleet& fleet, const Recorders& recorders, const Selection& selection,
                       const Search& search);

// A run over the whole period.
struct RunPeaks {
  std::string container_id;
  std::optional<double> memory_max_bytes;
  std::optional<double> cpu_max_cores;
  std::optional<double> cpu_throttled_ratio;
};
// Of too many runs, those that lived last.
std::vector<RunPeaks> QueryPeaks(Fleet& fleet, const Window& window, const Selection& selection,
                                 size_t most_runs);

}  // namespace headroom
