#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "recorder/naming/http_client.h"

namespace headroom {

// Where names come from, beyond the runtimes' own files.
struct NamingOptions {
  std::filesystem::path kubernetes_pods;  // Not below the host root. Empty for none.
  std::optional<ServerUrl> yarn_node_manager;
  std::vector<ServerUrl> yarn_resource_managers;

  bool operator==(const NamingOptions&) const = default;
};

}  // namespace headroom
