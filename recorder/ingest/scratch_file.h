#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "recorder/os/descriptor.h"

namespace headroom {

// A file without a name, so that it goes however the process ends. All of these throw Error.
Descriptor OpenScratchFile(const std::filesystem::path& folder);
void AppendToScratch(const Descriptor& file, std::string_view bytes);
// Fills `buffer` unless the file ends first, and returns the bytes read.
size_t ReadAt(const Descriptor& file, int64_t offset, std::span<char> buffer);

}  // namespace headroom
