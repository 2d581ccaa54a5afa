#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queries/events.h"
#include "queries/history.h"
#include "queries/processes.h"
#include "queries/status.h"
#include "queries/verdict.h"

namespace headroom {

// Another container on the node, whose memory grew during the window.
struct Neighbour {
  Container container;
  double from_bytes = 0;  // Zero if it started then.
  double to_bytes = 0;
};

struct PostMortem {
  Container container;
  RunState state = RunState::kUnknown;  // At the time asked about.
  bool abnormal = false;                // It ended, and is known not to have completed.
  bool never_sampled = false;
  Plan plan;  // Its last minutes.
  std::optional<ContainerStatus> status;
  History history;  // Memory and CPU come first.
  Symptoms symptoms;
  Verdict verdict = Verdict::kUnclear;
  std::optional<StoredProcessList> processes;  // At the top of a rise, or else its last.
  std::optional<ProcessGrowth> grower;
  // Its kills and resizes and the node's troubles, in the hour before or the window if longer.
  std::vector<RecordedEvent> events;
  std::vector<Neighbour> neighbours;  // Those that grew most, first.
  std::vector<Container> other_runs;  // Newest first.

  [[nodiscard]] bool ended() const { return state == RunState::kExited; }
};

// Of the latest abnormal ending among the selection up to the window's end; else of the run that
// was alive then, or of the last one. The window gives only the length to look back from there.
PostMortem QueryPostMortem(Fleet& fleet, const Window& window, const Selection& selection);

}  // namespace headroom
