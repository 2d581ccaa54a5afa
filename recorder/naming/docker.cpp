#include "recorder/naming/docker.h"

#include "schema/model/cgroup_path.h"

namespace headroom {

std::optional<Classification> ClassifyDocker(std::string_view path) {
  std::string_view id = LeafOf(path);
  if (id.starts_with("docker-") && id.ends_with(".scope")) {
    id = id.substr(7, id.size() - 13);
  } else if (LeafOf(ParentOf(path)) != "docker") {
    return std::nullopt;
  }
  if (id.size() != 64 || id.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  return Classification{.description = {.runtime = "docker",
                                        .runtime_id = std::string(id),
                                        .name = std::string(id.substr(0, 12))}};
}

}  // namespace headroom
