#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "queries/capacity/runs.h"
#include "queries/workloads.h"

namespace headroom {

inline constexpr double kNearLimitRatio = 0.9;
// Use this far over a limit shows that nothing enforced it, so it is the lesser danger.
inline constexpr double kUnenforcedRatio = 1.5;
inline constexpr double kThrottledRatio = 0.05;
inline constexpr double kPinnedShare = 0.05;
inline constexpr int64_t kFewestRestarts = 3;

// What threatens the runs of one name on one node. Only what is past its threshold is present.
struct Risk {
  enum class Urgency : uint8_t {
    kNow,       // Within the last day it was killed, restarting or near its memory limit.
    kSoon,      // It grows to meet its limit within 30 days.
    kStanding,  // It runs with the same cause, but nothing is due.
    kPast,      // It has ended or recovered, or its limit has been raised.
  };

  struct Growth {
    double bytes_per_day = 0;
    int64_t duration_ms = 0;                  // For which it has grown.
    std::optional<int64_t> reaches_limit_ms;  // Absent with no limit, or beyond the horizon.
  };

  std::string name;
  std::string node;
  std::string workload;
  std::string scope;  // As in WorkloadKey.
  std::optional<double> oom_kills;
  bool are_kills_inferred = false;          // At least one is a guess.
  std::optional<double> restarts;           // After an ending that was not a clean exit.
  std::optional<double> memory_used_ratio;  // The highest.
  std::optional<Growth> growth;
  std::optional<double> cpu_throttled_ratio;
  std::optional<double> cpu_pinned_ratio;  // The share of time that it spent near its CPU limit.
  Urgency urgency = Urgency::kPast;
  bool running = false;
  bool is_limit_raised = false;    // Since it was killed at its memory limit, or near it.
  std::optional<int64_t> last_ms;  // When any of these but growth was last so.
};

// By urgency. Then the soonest, or the most recent of those that are past; else the gravest, in the
// order of the fields.
std::vector<Risk> FindRisks(std::span<const RunTrack> runs, const WorkloadSplit& split,
                            const Window& window);

}  // namespace headroom
