#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "recorder/ingest/columns.h"
#include "recorder/ingest/options.h"
#include "recorder/ingest/prometheus_server.h"

namespace headroom {

// Each of these imports all of its inputs, or throws Error and leaves the database as it was.
// An input is a file, a folder of them, or `-` for standard input.

ImportResult ImportTables(const std::filesystem::path& database,
                          std::span<const std::string> inputs, TableFormat format,
                          const ImportOptions& options, const ImportProgress& progress);

// An input may also be a server's URL, from which `range` is fetched.
ImportResult ImportPrometheus(const std::filesystem::path& database,
                              std::span<const std::string> inputs, const PrometheusRange& range,
                              const ImportOptions& options, const ImportProgress& progress);

// The inputs are only read, and may be in use by their recorders.
ImportResult ImportDatabases(const std::filesystem::path& database,
                             std::span<const std::string> inputs, const ImportProgress& progress);

}  // namespace headroom
