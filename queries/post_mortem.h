#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queries/events.h"
#include "queries/history.h"
#include "queries/memory_shape.h"
#include "queries/status.h"

namespace headroom {

// Another container on the node, whose memory grew during the window.
struct Neighbour {
  Container container;
  double from_bytes = 0;  // Zero if it started then.
  double to_bytes = 0;
};

struct PostMortem {
  Container container;
  bool ended = false;     // By the time asked about.
  bool abnormal = false;  // OOM-killed, or with an exit code other than 0.
  Plan plan;              // Its last minutes.
  std::optional<ContainerStatus> status;
  History history;  // Memory, CPU, anonymous memory and cache, in that order.
  MemoryShape shape;
  // Its kills and resizes and the node's troubles, in the hour before or the window if longer.
  std::vector<RecordedEvent> events;
  std::vector<Neighbour> neighbours;  // Those that grew most, first.
  std::vector<Container> other_runs;  // Newest first.
};

// Of the latest abnormal ending among the selection up to the window's end; else of the run that
// was alive then, or of the last one. The window gives only the length to look back from there.
PostMortem QueryPostMortem(Fleet& fleet, const Window& window, const Selection& selection);

}  // namespace headroom
