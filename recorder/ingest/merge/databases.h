#pragma once

#include "recorder/ingest/import.h"
#include "schema/db/connection.h"

namespace headroom {

// The files are only read, and may be in use by their recorders.
ImportResult ImportDatabases(const ImportRequest& request, std::span<const std::string> found);

// The same into a temporary database, which lasts as long as the connection. Adds to `notes`.
Connection MergeIntoScratch(std::span<const std::filesystem::path> files,
                            std::vector<std::string>& notes);

}  // namespace headroom
