#include "queries/read/records.h"

#include <fmt/core.h>

namespace headroom {

std::string Container::ValueOf(const std::string& key) const {
  if (key == "node") return node;
  if (key == "partition") return partition;
  if (key == "runtime") return identity.runtime;
  if (key == "workload") return identity.workload;
  if (const auto label = identity.labels.find(key); label != identity.labels.end()) {
    return label->second;
  }
  if (key == "name") return identity.name;
  return key == "image" ? identity.image : "";
}

std::string Container::PodKey() const {
  const std::string pod = ValueOf("pod");
  return pod.empty() ? pod : fmt::format("{}/{}/{}", node, ValueOf("namespace"), pod);
}

Window Container::LifeUpTo(int64_t to_ms) const {
  return {identity.started_ms.value_or(to_ms), std::min(to_ms, ended_ms.value_or(to_ms))};
}

}  // namespace headroom
