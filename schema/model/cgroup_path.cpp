#include "schema/model/cgroup_path.h"

namespace headroom {

std::string_view ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

std::string_view LeafOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string ChildOf(std::string_view path, std::string_view name) {
  return std::string(path).append(path.empty() ? "" : "/").append(name);
}

bool IsBeneath(std::string_view path, std::string_view ancestor) {
  return path.size() > ancestor.size() && path.starts_with(ancestor) &&
         (ancestor.empty() || path[ancestor.size()] == '/');
}

}  // namespace headroom
