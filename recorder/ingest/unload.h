#pragma once

#include <cstdint>
#include <map>

#include "recorder/ingest/staging.h"
#include "schema/db/connection.h"

namespace headroom {

// Moves all samples of these containers from the file back to the staging, and deletes what was
// derived from them. Rows that belong before or between them then load as if all had come at once.
// None may have lost samples to `prune`. It unpacks the whole file.
void UnloadContainers(Connection& db, const std::map<int64_t, uint32_t>& series_by_row,
                      Staging& staging);

}  // namespace headroom
