#pragma once

#include <span>
#include <string_view>

namespace headroom {

struct AssetFile {
  std::string_view path;  // From the top of the source tree.
  std::string_view text;
};

// The scripts and styles of a page. The build generates the definition.
std::span<const AssetFile> EmbeddedAssets();

}  // namespace headroom
