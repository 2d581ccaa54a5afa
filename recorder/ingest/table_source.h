#pragma once

#include "recorder/ingest/columns.h"
#include "recorder/ingest/input_file.h"
#include "recorder/ingest/staging.h"

namespace headroom {

// Reads a CSV file, JSON lines or a GWA trace. Throws Error with the line, the cause and the cure.
void StageTable(const InputFile& file, TableFormat format, const ImportOptions& options,
                const ImportProgress& progress, Staging& staging);

}  // namespace headroom
