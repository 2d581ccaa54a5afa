#include "recorder/collect/cgroup_run.h"

#include <fmt/core.h>

namespace headroom {

EndedRun UnsampledRun(const std::string& folder, const Classification& classification,
                      const std::string& key, int64_t seen_ms) {
  const Identity identity{.container_id = StableHash(fmt::format("{} unsampled {}", key, folder)),
                          .cgroup = "/" + folder,
                          .memory_basis = "working_set",
                          .started_ms = seen_ms};
  return {EndedRun::Origin::kUnsampled, Profile(identity, classification.description), folder};
}

Ending EndingOf(const EndedRun& run) {
  Ending ending{.oom_killed = run.is_guessed_killed,
                .unsampled_oom_kills = run.kills.uncounted,
                .inferred = run.is_guessed_killed};
  if (run.kills.latest && run.origin != EndedRun::Origin::kSuperseded) {
    const KillHistory::Kill& kill = *run.kills.latest;
    ending.oom_killed = true;
    // With no recorder there to see, it may have lost one process and lived on for hours.
    ending.inferred = kill.is_backlog && !kill.is_fatal;
    if (!ending.inferred) ending.exited_ms = kill.unix_ms;
  }
  return ending;
}

}  // namespace headroom
