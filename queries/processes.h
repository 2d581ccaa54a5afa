#pragma once

#include <optional>
#include <vector>

#include "queries/read/catalogue.h"

namespace headroom {

// A run's first or last list in the window, from whichever file has it.
std::optional<StoredProcessList> FindProcessList(Fleet& fleet, const Run& run, const Window& window,
                                                 Pick pick);

struct RunProcesses {
  Container container;
  RunState state = RunState::kUnknown;
  std::optional<StoredProcessList> list;  // Its last up to the time that was asked about.
};

// Of each selected container that ran at that time. If none did, of the last that had run.
std::vector<RunProcesses> QueryProcesses(Fleet& fleet, int64_t at_ms, const Selection& selection);

// The process or group of namesakes that gained the most memory between two lists.
struct ProcessGrowth {
  ProcessGroup group;                // As in the later list.
  std::optional<double> from_bytes;  // Absent if the earlier list did not name it.
  Window between;

  [[nodiscard]] double growth_bytes() const {
    return group.memory_bytes.value_or(0) - from_bytes.value_or(0);
  }
};
// Nothing unless it gained twice as much as all others together.
std::optional<ProcessGrowth> ProcessThatGrew(const StoredProcessList& earlier,
                                             const StoredProcessList& later);

}  // namespace headroom
