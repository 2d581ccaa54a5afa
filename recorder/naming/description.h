#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "schema/model/batch.h"

namespace headroom {

// How long after a container's end its exit code may still be handed over. On a starved node,
// containerd has taken 17 s to write it.
inline constexpr int64_t kLastWordMs = 60'000;

// What a runtime knows of a container and the kernel does not. Empty is unknown.
struct Description {
  std::string runtime;
  std::string runtime_id;
  std::string name;
  std::string workload;
  std::string image;
  Labels labels;
  Requests requests;
  // Granted, though perhaps not enforced: they stand in where the kernel has no limit of its own.
  std::optional<double> memory_limit_bytes;
  std::optional<double> vmem_limit_bytes;
  std::string pod_uid;  // Of the Reservation that includes its requests.
  std::optional<int64_t> restart_count;
  // Once it has ended.
  std::optional<int64_t> exit_code;
  bool oom_killed = false;  // The runtime's flag, which any kill during the run sets.
  EndReason end_reason = EndReason::kUnknown;  // Only a verdict that the exit code cannot give.
  std::string end_message;
  std::optional<int64_t> exited_ms;

  bool operator==(const Description&) const = default;
};

// A run that a scheduler lists as over. It may have ended long ago, or before its first sample.
struct FinishedRun {
  Description description;  // Its runtime and runtime_id tell which run it is.
  std::optional<int64_t> started_ms;
  bool is_on_this_node = false;  // For certain, so it is added if it was never sampled.
};

// What a cgroup's path alone says of it.
struct Classification {
  enum class Claim : uint8_t {
    kContainer,  // Recorded, with all that lies beneath it.
    kUnit,       // Recorded as long as it holds no container.
    kOverhead,   // A runtime's helper: neither recorded nor looked into.
  };

  Claim claim = Claim::kContainer;
  Description description;
  std::string payload_child;      // A child cgroup on which the runtime may put the limits.
  bool cpuset_is_shared = false;  // Its cpuset is a pool that others run in too.
};

// A container as the collector sees it, for those who look it up.
struct LookupRequest {
  std::string container_id;
  Description from_path;
  std::string cgroup;  // With its leading slash; empty for a process tree.
  std::optional<int64_t> pid;
  Limits limits;
  bool cpu_weight_is_shares = false;  // As on cgroup v1.
  bool ended = false;
};

// What a scheduler may hand out on this node.
struct NodeGrant {
  std::optional<double> memory_bytes;
  std::optional<double> vcores;
  std::string partition;
  bool vcore_is_core = false;  // As in Capacity.

  bool operator==(const NodeGrant&) const = default;
};

}  // namespace headroom
