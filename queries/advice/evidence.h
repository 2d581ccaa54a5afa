#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "queries/advice/workload_history.h"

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

  int64_t span_ms = 0;   // From its first start to its last end.
  int64_t lived_ms = 0;  // Summed over its runs, like the next two.
  int64_t samples = 0;
  int64_t job_runs = 0;               // That were seen from their start to a normal end.
  Summary use;                        // Of cpu_cores and memory_bytes alone, without histograms.
  Limits limits;                      // Of its newest runs.
  const SlicedRun* newest = nullptr;  // The run that those limits are of.
  std::vector<DailyPeak> daily_peaks;
  // The highest working set by the end of each slice, less a first or last one that is mostly
  // empty.
  std::map<int64_t, double> slice_peaks_bytes;
  int64_t slice_ms = 0;
  // Of each running run.
  std::vector<std::span<const std::pair<int64_t, double>>> recent_peaks_bytes;
  bool is_cut_short = false;         // It is a job, and none of its runs has got to its end.
  std::vector<CpuSlice> cpu_slices;  // Those of one run are next to each other.
  std::optional<double> kernel_peak_bytes;
  // The kernel's peak less the cache that its run was seen with, or an OOM victim's RSS if higher.
  std::optional<double> spike_bytes;
  double oom_kills = 0;
  std::optional<double> killed_at_bytes;  // The highest limit of its own at which it was killed.
  bool is_kill_inferred = false;          // No kill at that limit is certain.
  std::optional<double> highest_fatal_limit_bytes;  // Its own or not.
  // The highest use that is far above what its limits or its machine allowed, and that bound.
  struct Excess {
    double used = 0;
    double most = 0;
  };
  std::optional<Excess> memory_excess;
  std::optional<Excess> cpu_excess;
  // Under a CPU limit no lower than today's: a limit that was since raised says nothing of this
  // one.
  std::optional<double> throttled_ratio;

  [[nodiscard]] bool HasEnough(Metric metric) const;
  // Clamps a histogram's estimate to the least and the most CPU that was seen.
  [[nodiscard]] double WithinCpuRange(double cores) const;
};

inline constexpr int64_t kLeastAdviceSpanMs = 3 * kHourMs;
inline constexpr int64_t kLeastAdviceSampledMs = kHourMs;
inline constexpr int64_t kFewestAdviceSamples = 3;
inline constexpr double kLeastAdviceCoverage = 0.1;
// So many whole runs of a job stand in for all the minimums above.
inline constexpr int64_t kFewestJobRuns = 3;

// Of replicas that differ, the one with the most stands for the workload, since its peak may be
// that one's.
double MemoryRoomBytes(const Limits& limits);

// From the slices that end, and the kills that happened, at or before `up_to_ms`.
Evidence GatherEvidence(WorkloadHistory history, int64_t slice_ms, int64_t up_to_ms);

}  // namespace headroom
