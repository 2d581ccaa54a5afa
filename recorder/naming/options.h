#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "recorder/naming/http_client.h"

namespace headroom {

struct KubernetesApiOptions {
  ServerUrl url;
  std::filesystem::path token_file;  // Empty for none.
  std::filesystem::path ca_file;     // Empty for the system's certificates.

  bool operator==(const KubernetesApiOptions&) const = default;
};

// Where names come from, beyond the runtimes' own files.
struct NamingOptions {
  std::filesystem::path kubernetes_pods;  // Not below the host root. Empty for none.
  std::filesystem::path slurm_jobs;       // Likewise.
  std::optional<KubernetesApiOptions> kubernetes_api;
  std::optional<ServerUrl> yarn_node_manager;
  std::vector<ServerUrl> yarn_resource_managers;

  bool operator==(const NamingOptions&) const = default;
};

}  // namespace headroom
