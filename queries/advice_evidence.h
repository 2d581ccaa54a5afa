#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "queries/workload_history.h"

namespace headroom {

// The highest working set of one run in one UTC day.
struct DailyPeak {
  int64_t day = 0;  // Counted back from the workload's newest, which is 0.
  double memory_bytes = 0;
  bool oom_killed = false;
  std::optional<double> reserved_bytes;  // Its request then, or else its limit.
};

// All that was known of a workload at some time. Policies see nothing else, so none can look ahead.
// It points into the history that it was made from.
struct Evidence {
  struct CpuSlice {
    const SlicedRun* run = nullptr;
    int64_t day = 0;  // As in DailyPeak.
    const Slice* slice = nullptr;
  };

  int64_t span_ms = 0;  // From its first start to its last end.
  Summary use;          // Of cpu_cores and memory_bytes alone, without histograms.
  Limits limits;        // Of its newest runs.
  std::vector<DailyPeak> daily_peaks;
  std::vector<CpuSlice> cpu_slices;  // Those of one run are next to each other.
  std::optional<double> kernel_peak_bytes;
  std::optional<double>
      spike_bytes;  // The kernel's peak less the cache that its run was seen with.
  double oom_kills = 0;
  std::optional<double> killed_at_bytes;  // The highest limit of its own at which it was killed.
  // Under a CPU limit no lower than today's: a limit that was since raised says nothing of this
  // one.
  std::optional<double> throttled_ratio;

  [[nodiscard]] bool HasEnough(Metric metric) const;
  // Of the histogram's value, which cannot lie outside what was seen.
  [[nodiscard]] double WithinCpuRange(double cores) const;
};

inline constexpr int64_t kLeastAdviceSpanMs = 3 * kHourMs;
inline constexpr int64_t kLeastAdviceSampledMs = kHourMs;

// Of replicas that differ, the one with the most stands for the workload, since its peak may be
// that one's.
double MemoryRoomBytes(const Limits& limits);

// From the slices that end, and the kills that happened, at or before `up_to_ms`.
Evidence GatherEvidence(const WorkloadHistory& history, int64_t up_to_ms);

}  // namespace headroom
