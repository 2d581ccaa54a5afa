#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "recorder/store/event_log.h"
#include "schema/model/batch.h"

namespace headroom {

// The statements that write a run's row, for those who start and end runs.

// Returns the new row, which has no name yet.
int64_t InsertRun(Connection& db, const std::string& container_id, int64_t node,
                  int64_t started_ms);
void WriteIdentity(Connection& db, int64_t container, int64_t node, const Identity& identity);
// A run that ended before its first sample, with its start event and its limits. End it next.
int64_t InsertUnsampledRun(Connection& db, int64_t node, const Identity& identity,
                           const Limits& limits, const Window& life);
bool IsUnsampled(Connection& db, int64_t container);

std::vector<Field> ExitDetail(const Ending& ending);
// For a run that has ended already: its row and its exit event.
void ReviseEnding(Connection& db, int64_t container, const Ending& ending);
void ReopenRun(Connection& db, int64_t container);
// Adds to the last sample of a run that has ended, or to its totals if there is none or that is in
// the rollups, as all up to `sealed_tick` are. `kills` is negative for a guess that is withdrawn.
void AddLateKills(Connection& db, int64_t container, int64_t kills, int64_t sealed_tick);

}  // namespace headroom
