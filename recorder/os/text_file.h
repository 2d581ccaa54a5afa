#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace headroom {

// A small file that a person saved, without its byte order mark. Throws Error with the cause alone,
// for the caller to say which file it was.
std::string ReadTextFile(const std::filesystem::path& file, int64_t largest_bytes);

}  // namespace headroom
