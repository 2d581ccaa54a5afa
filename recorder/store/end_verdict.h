#pragma once

#include <cstdint>
#include <optional>

#include "schema/model/ending.h"

namespace headroom {

// What the file knows of the OOM kills of a run that has ended.
struct KillsOnRecord {
  bool survived_one = false;
  // The latest of its oom_kill events that is no guess, and whether the end followed at once.
  std::optional<int64_t> certain_ms;
  bool certain_is_recent = false;
  // Its guess came from the host's counter, or from one that other containers' ends share.
  bool guess_is_weak = false;
};

// Joins the kernel's side of an ending (`held`) with what a runtime or a scheduler has `told`.
// Telling the same again changes nothing.
Ending Reconcile(const Ending& held, const Ending& told, const KillsOnRecord& kills);

}  // namespace headroom
