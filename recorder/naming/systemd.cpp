#include "recorder/naming/systemd.h"

#include "schema/model/cgroup_path.h"

namespace headroom {

std::optional<Classification> ClassifySystemd(std::string_view path) {
  const std::string unit(LeafOf(path));
  // A user's manager is a tree of further units rather than a service.
  if (!unit.ends_with(".service") || unit.starts_with("user@")) return std::nullopt;
  return Classification{.claim = Classification::Claim::kUnit,
                        .description = {.runtime = "systemd", .runtime_id = unit, .name = unit}};
}

}  // namespace headroom
