#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "recorder/naming/json_pick.h"
#include "recorder/os/directory.h"
#include "schema/model/quantity.h"

namespace headroom {

// A path below the host root. Links are followed only in the part that an administrator made.
struct MetadataPath {
  std::string trusted;
  std::string untrusted;  // What a user could have planted, such as all below a home folder.

  [[nodiscard]] MetadataPath Below(std::string_view relative) const;
};

// Opens without waiting, even for a named pipe. An absolute link stays within the root.
Descriptor OpenMetadata(const Directory& root, const MetadataPath& path);
// The whole of a regular file. Otherwise nothing, with errno EINVAL, or EFBIG if it is too long.
std::optional<std::string> ReadRegularFile(const Descriptor& file, int64_t most_bytes = 16 * kMiB);
// Null when the file is absent or unusable.
nlohmann::json ReadMetadataJson(const Directory& root, const MetadataPath& path, JsonFields fields);

// Tells whether a file or folder may have changed since the last call.
class ChangeDetector {
 public:
  bool HasChanged(const Descriptor& file);

 private:
  std::optional<std::array<int64_t, 4>> stamp_;
};

}  // namespace headroom
