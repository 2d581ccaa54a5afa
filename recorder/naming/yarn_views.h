#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "recorder/naming/description.h"

namespace headroom {

struct YarnContainer {
  std::string user;
  std::string execution_type;
  std::optional<double> memory_bytes;
  std::optional<double> vcores;
  std::optional<int64_t> exit_code;

  bool operator==(const YarnContainer&) const = default;
};

// What the NodeManager last said.
struct NodeManagerView {
  std::string node_id;
  NodeGrant grant;
  std::optional<double> vmem_ratio;
  std::map<std::string, YarnContainer> containers;

  bool operator==(const NodeManagerView&) const = default;
};

// What the ResourceManager last said.
struct ResourceManagerView {
  std::string partition;
  std::map<std::string, Labels> applications;  // The labels that each gives its containers.

  bool operator==(const ResourceManagerView&) const = default;
};

}  // namespace headroom
