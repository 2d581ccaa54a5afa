#pragma once

#include "recorder/ingest/import.h"

namespace headroom {

// The files are only read, and may be in use by their recorders.
ImportResult ImportDatabases(const ImportRequest& request, std::span<const std::string> found);

}  // namespace headroom
