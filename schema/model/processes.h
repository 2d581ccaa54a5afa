#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// The processes of one name in a container, one that stands out among them, or all the rest.
struct ProcessGroup {
  std::string name;            // The kernel's short name, never the arguments. Empty for the rest.
  std::optional<int64_t> pid;  // Of the largest. Absent for the rest.
  int64_t count = 1;
  std::optional<double> memory_bytes;  // Summed RSS, or PSS if that is the container's basis.
  std::optional<double> cpu_cores;

  [[nodiscard]] bool is_rest() const { return !pid; }
  bool operator==(const ProcessGroup&) const = default;
};

inline constexpr size_t kMostProcessGroups = 9;

// A container's largest processes at one tick: by memory, with the rest last.
struct ProcessList {
  int64_t interval_ms = 0;  // Since the list before it, over which the CPU is averaged.
  std::vector<ProcessGroup> groups;

  // Of the groups whose memory is known.
  [[nodiscard]] double memory_bytes() const;
};

// How long before an abnormal end a run's lists outlive its samples.
inline constexpr int64_t kLastMinutesMs = 10LL * 60 * 1000;

// The groups as they are stored and sent: [[name, pid, count, KiB, millicores], ...] in JSON.
std::string EncodeProcessGroups(const std::vector<ProcessGroup>& groups);
// Nothing unless each part is there and within its bounds.
std::optional<std::vector<ProcessGroup>> DecodeProcessGroups(std::string_view text);

}  // namespace headroom
