#pragma once

#include <string>
#include <string_view>

namespace headroom {

// Paths below a cgroup mount have no leading slash, and the mount itself is "".
std::string_view ParentOf(std::string_view path);
std::string_view LeafOf(std::string_view path);
std::string ChildOf(std::string_view path, std::string_view name);
bool IsBeneath(std::string_view path, std::string_view ancestor);

}  // namespace headroom
