#include "recorder/naming/lxc.h"

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"

namespace headroom {
namespace {

std::optional<Classification> ClassifyLxc(std::string_view path) {
  const std::string_view leaf = LeafOf(path);
  if (leaf.starts_with("lxc.monitor") || leaf == "lxc.pivot") {
    return Classification{.claim = Classification::Claim::kOverhead};
  }
  const std::string_view parent = LeafOf(ParentOf(path));
  const std::string name(
      parent == "lxc" || parent == "lxc.payload" ? leaf : Between(leaf, "lxc.payload.", ""));
  if (name.empty()) return std::nullopt;
  return Classification{.description = {.runtime = "lxc", .runtime_id = name, .name = name}};
}

}  // namespace

constinit const Runtime kLxcRuntime{.name = "lxc", .classify = ClassifyLxc};

}  // namespace headroom
