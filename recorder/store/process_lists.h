#pragma once

#include <cstdint>

#include "schema/db/connection.h"
#include "schema/model/processes.h"

namespace headroom {

// The rows of containers' largest processes. Each call is within the caller's transaction.

void InsertProcessList(Connection& db, int64_t tick, int64_t container, const ProcessList& list);

// Deletes a tick's lists, except that those of the last minutes before an abnormal end are kept
// with their run. Returns how many the tick had.
int64_t ExpireProcessLists(Connection& db, int64_t tick, int64_t unix_ms);

// For a merge: a sample's list, if it has one, and all that was kept with a run.
void CopyProcessList(Connection& source, int64_t source_sample, Connection& db, int64_t sample);
void CopyLastProcessLists(Connection& source, int64_t source_container, Connection& db,
                          int64_t container);

}  // namespace headroom
