#pragma once

#include <filesystem>

namespace headroom {

// Writes a consistent copy of a database as one file, also while a recorder runs. The copy appears
// whole or not at all, and never replaces a file. Throws Error.
void WriteSnapshot(const std::filesystem::path& database, const std::filesystem::path& copy);

}  // namespace headroom
