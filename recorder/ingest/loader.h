#pragma once

#include "recorder/ingest/options.h"
#include "recorder/ingest/staging.h"
#include "schema/db/connection.h"

namespace headroom {

// Writes the staged rows that the file lacks, with their rollups, in the caller's transaction.
ImportResult LoadStaged(Connection& db, Staging& staging, const ImportProgress& progress);
// The same in a transaction of its own.
ImportResult WriteStaged(const std::filesystem::path& database, Staging& staging,
                         const ImportProgress& progress);

}  // namespace headroom
