#pragma once

#include <filesystem>
#include <string>

namespace headroom {

// The one word in a file, fit for an HTTP header. Throws Error, which never repeats the contents.
std::string ReadToken(const std::filesystem::path& file);

}  // namespace headroom
