#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "recorder/os/descriptor.h"

namespace headroom {

// A file without a name, so that it goes however the process ends. All of these throw Error.
Descriptor OpenScratchFile(const std::filesystem::path& folder);
void AppendToScratch(const Descriptor& file, std::string_view bytes);
// Fills `buffer` unless the file ends first, and returns the bytes read.
size_t ReadAt(const Descriptor& file, int64_t offset, std::span<char> buffer);

// Makes a private folder if it is not there, and locks it for as long as the result is kept. The
// error is `if_locked` while another process holds it, and ends in `cure` if it cannot be made.
Descriptor LockScratchFolder(const std::filesystem::path& folder, const std::string& if_locked,
                             std::string_view cure = "");

// Throws the Error for the database's folder, with the text of errno.
[[noreturn]] void RejectUnwritableFolder(const std::filesystem::path& folder);

}  // namespace headroom
