#pragma once

#include <span>
#include <string_view>

namespace headroom {

struct SqlFile {
  std::string_view path;  // From the top of the source tree.
  std::string_view text;
};

// The migrations and views, sorted by path. The build generates the definition.
std::span<const SqlFile> EmbeddedSql();

}  // namespace headroom
