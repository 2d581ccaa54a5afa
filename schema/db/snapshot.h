#pragma once

#include <filesystem>

namespace headroom {

// Fills an empty file with a consistent copy of a database, also while a recorder runs. Throws
// Error.
void WriteSnapshot(const std::filesystem::path& database, const std::filesystem::path& copy);

}  // namespace headroom
