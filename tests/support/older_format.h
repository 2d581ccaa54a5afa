#pragma once

#include <cstdint>
#include <string>

namespace headroom {

inline constexpr const char* kKeptFormatsFolder = HEADROOM_SOURCE_DIR "/tests/data/formats/";

// Copies the database that is kept of that format to `file`.
void CopyKeptFile(int64_t format, const std::string& file);

// Rewrites a closed file with only the tables and columns of format 1.
void RewriteAsFormat1(const std::string& file);

}  // namespace headroom
