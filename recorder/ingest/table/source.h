#pragma once

#include "recorder/ingest/input_file.h"
#include "recorder/ingest/staging.h"
#include "recorder/ingest/table/columns.h"

namespace headroom {

// Reads a CSV file, JSON lines or a GWA trace. Throws Error with the line, the cause and the cure.
void StageTable(const InputFile& file, const ForeignLayout* layout, const ImportOptions& options,
                const ImportProgress& progress, Staging& staging);

}  // namespace headroom
