#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "queries/read/plan.h"
#include "queries/read/selection.h"

namespace headroom {

struct RecordedEvent {
  int64_t unix_ms = 0;
  std::string kind;
  std::string node;
  std::shared_ptr<const Container> container;  // Null for an event of the node.
  std::string detail_json;
};

// In order of time. No kinds means all. A selection by name or label leaves out the nodes' events.
std::vector<RecordedEvent> QueryEvents(Fleet& fleet, const Window& window,
                                       const Selection& selection,
                                       const std::vector<std::string>& kinds);

// A start, or an exit that is not known to be abnormal.
bool IsRoutine(const RecordedEvent& event);
// Whether an oom_kill is known to have ended its run, which may have survived earlier ones.
bool IsFatalKill(const RecordedEvent& event);

}  // namespace headroom
