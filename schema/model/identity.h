#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace headroom {

using Labels = std::map<std::string, std::string, std::less<>>;

// The label `container` of a pod's pause container, as in cAdvisor and Docker. No other container
// can have this name.
inline constexpr const char* kPauseContainer = "POD";
// The same label for the one cgroup in which Kata or gVisor runs all of a pod's containers.
inline constexpr const char* kSandboxContainer = "SANDBOX";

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
  std::optional<int64_t> restart_count;  // The runtime's count of the runs before this one.

  // Whether it only holds a pod's namespaces open. Tables, counts and advice leave it out.
  [[nodiscard]] bool is_pause() const;
  // Whether its runtime starts work that ends by itself.
  [[nodiscard]] bool is_of_job() const {
    return runtime == "process" || runtime == "slurm" || runtime == "yarn";
  }
  // Whether it comes from sacct, which gives a job's peak memory and no mean.
  [[nodiscard]] bool has_only_peak_memory() const {
    return runtime == "slurm" && memory_basis == "rss";
  }
  bool operator==(const Identity&) const = default;
};

// Sixteen hex digits. A container_id is this of whatever makes a run unique: the boot with an
// inode, or with a pid and its start ticks. Stored files depend on it, so it must never change.
std::string StableHash(std::string_view unique_key);

}  // namespace headroom
