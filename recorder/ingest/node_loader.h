#pragma once

#include "recorder/ingest/options.h"
#include "recorder/ingest/staging.h"
#include "schema/db/connection.h"

namespace headroom {

// Writes the nodes' own rows that are later than those in the file, and their capacity.
void LoadStagedNodes(Connection& db, Staging& staging, ImportResult& result);

}  // namespace headroom
