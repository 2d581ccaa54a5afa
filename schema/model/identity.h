#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace headroom {

using Labels = std::map<std::string, std::string, std::less<>>;

// Who one run of a container is. All but `container_id` may be filled in later. Empty is unknown.
struct Identity {
  std::string container_id;
  std::string parent_id;  // The recorded cgroup that holds this process tree.
  std::string name;
  std::string workload;  // The name stands in when this is empty.
  std::string runtime;
  std::string runtime_id;
  std::string cgroup;
  std::string image;
  std::string memory_basis;  // working_set, rss or pss
  Labels labels;
  std::optional<int64_t> pid;
  std::optional<int64_t> started_ms;

  bool operator==(const Identity&) const = default;
};

// Sixteen hex digits. A container_id is this of whatever makes a run unique: the boot with an
// inode, or with a pid and its start ticks. Stored files depend on it, so it must never change.
std::string StableHash(std::string_view unique_key);

}  // namespace headroom
