#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "recorder/naming/description.h"
#include "recorder/naming/options.h"
#include "schema/model/time.h"

namespace headroom {

struct CollectorOptions {
  std::filesystem::path host_root = "/";
  int64_t interval_ms = 5 * kSecondMs;
  // Path globs below the cgroup mount, without a leading slash.
  std::vector<std::string> cgroups;
  std::vector<std::string> excludes;
  std::vector<std::filesystem::path> yarn_local_dirs;
  bool vmem = false;      // Whether every cgroup gets vmem_bytes, and not only YARN's.
  std::string node_name;  // The host's name when empty.
  NodeGrant node_grant;   // What is given here beats what a scheduler says.
  NamingOptions naming;
  // Whether files that cannot have changed may go unread. Unless this says otherwise, that goes for
  // the kernel's own files and not for copies, in which anything can change at any time.
  std::optional<bool> lazy;

  bool operator==(const CollectorOptions&) const = default;
};

}  // namespace headroom
