#pragma once

#include <filesystem>
#include <functional>

#include "schema/db/connection.h"

namespace headroom {

// Throws Error unless imported data may go there. It creates nothing, so ask before reading.
void RequireImportable(const std::filesystem::path& database);

// Where an import into this database keeps its scratch files: on the disk that must hold the data.
std::filesystem::path ScratchFolderOf(const std::filesystem::path& database);

// Calls `write` within one transaction, under the writer's lock. A new file appears only when
// whole.
void WriteImport(const std::filesystem::path& database,
                 const std::function<void(Connection&)>& write);

// The same on a connection that is open already. `file` is its name in errors.
void WriteImport(Connection& db, const std::filesystem::path& file,
                 const std::function<void(Connection&)>& write);

}  // namespace headroom
