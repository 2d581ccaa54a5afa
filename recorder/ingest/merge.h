#pragma once

#include "recorder/ingest/options.h"
#include "schema/db/connection.h"

namespace headroom {

// Adds to `db`, in the caller's transaction, all that `source` has for times at which `db` did not
// sample the same container or node. All ticks of `source` must be rolled up.
void MergeDatabase(Connection& source, Connection& db, const ImportProgress& progress,
                   ImportResult& result);

}  // namespace headroom
