#include "queries/advice/evidence.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "schema/model/known.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

void AddKillsOfRun(const SlicedRun& run, int64_t up_to_ms, Evidence& evidence) {
  for (const auto& [unix_ms, kill] : run.kills) {
    if (unix_ms > up_to_ms) break;
    evidence.oom_kills += kill.count;
    RaiseIfKnown(evidence.highest_fatal_limit_bytes, kill.highest_limit_bytes);
    RaiseIfKnown(evidence.spike_bytes, kill.victim_bytes);
    if (kill.own_limit_bytes > evidence.killed_at_bytes) {
      evidence.killed_at_bytes = kill.own_limit_bytes;
      evidence.is_kill_inferred = kill.inferred;
    } else if (kill.own_limit_bytes == evidence.killed_at_bytes && !kill.inferred) {
      evidence.is_kill_inferred = false;
    }
  }
}

bool WasKilledOn(const SlicedRun& run, int64_t day, int64_t up_to_ms) {
  const auto kill = run.kills.upper_bound((day - 1) * kDayMs);
  return kill != run.kills.end() && kill->first <= std::min(day * kDayMs, up_to_ms);
}

// Readings that are not taken at one instant can pass a limit by a little.
constexpr double kImpossibleRatio = 1.5;
// No machine is this large, so such figures are in the wrong unit.
constexpr double kLargestMachineBytes = 65'536.0 * kGiB;
constexpr double kLargestMachineCores = 8192;

void NoteExcess(double used, double most, std::optional<Evidence::Excess>& excess) {
  if (used > kImpossibleRatio * most && (!excess || used > excess->used)) excess = {used, most};
}

// It numbers the days from 1970. CountDaysBack renumbers them once all runs are in.
void AddSlicesOfRun(const SlicedRun& run, int64_t up_to_ms, Evidence& evidence) {
  std::optional<double> kernel_peak_bytes;
  double cache_bytes = 0;
  std::optional<int64_t> latest_day;
  for (const auto& [end_ms, slice] : run.slices) {
    if (end_ms > up_to_ms) break;
    const int64_t day = BucketOf(Tier::kDay, end_ms);
    evidence.use.part(Metric::kCpu).Merge(slice.cpu);
    evidence.use.part(Metric::kMemory).Merge(slice.memory);
    evidence.samples += slice.samples;
    NoteExcess(slice.memory.max, slice.most_memory_bytes.value_or(kLargestMachineBytes),
               evidence.memory_excess);
    // A quota holds for each period of 100 ms, and not for a start-up or a single short sample.
    if (slice.cpu.covered_ms >= kMinuteMs) {
      NoteExcess(slice.cpu.Mean(Metric::kCpu).value_or(0),
                 slice.most_cpu_cores.value_or(kLargestMachineCores), evidence.cpu_excess);
    }
    if (slice.cpu.covered_ms > 0) evidence.cpu_slices.push_back({&run, day, &slice});
    kernel_peak_bytes = std::max(kernel_peak_bytes, slice.kernel_peak_bytes);
    cache_bytes = std::max(cache_bytes, slice.cache_bytes);
    if (slice.memory.covered_ms == 0) continue;
    if (std::exchange(latest_day, day) != day) {
      evidence.daily_peaks.push_back(
          {day, 0, WasKilledOn(run, day, up_to_ms), slice.limits.Claimed().memory_bytes});
    }
    double& peak_bytes = evidence.daily_peaks.back().memory_bytes;
    peak_bytes = std::max(peak_bytes, slice.memory.max);
    double& slice_peak_bytes = evidence.slice_peaks_bytes[end_ms];
    slice_peak_bytes = std::max(slice_peak_bytes, slice.memory.max);
  }
  if (!kernel_peak_bytes) return;
  evidence.kernel_peak_bytes = std::max(evidence.kernel_peak_bytes, kernel_peak_bytes);
  evidence.spike_bytes =
      std::max(evidence.spike_bytes.value_or(0), *kernel_peak_bytes - cache_bytes);
}

template <typename Dated>
void CountDaysBack(std::vector<Dated>& entries) {
  if (entries.empty()) return;
  const int64_t newest_day = std::ranges::max(entries, {}, &Dated::day).day;
  for (Dated& entry : entries) entry.day = newest_day - entry.day;
}

std::optional<double> ThrottledUnderTodaysLimit(const Evidence& evidence) {
  const Limit& today = evidence.limits.cpu_cores;
  if (today.state == LimitState::kUnlimited) return std::nullopt;
  double periods = 0;
  double throttled_periods = 0;
  for (const Evidence::CpuSlice& each : evidence.cpu_slices) {
    if (each.slice->limits.cpu_cores.in_effect < today.in_effect) continue;
    periods += each.slice->cpu_periods;
    throttled_periods += each.slice->throttled_periods;
  }
  return periods > 0 ? std::optional(throttled_periods / periods) : std::nullopt;
}

struct LastSeen {
  const SlicedRun* run = nullptr;
  const Limits* limits = nullptr;
  int64_t unix_ms = 0;
};

LastSeen TodaysRun(const std::vector<LastSeen>& runs, int64_t newest_ms) {
  return std::ranges::max(runs, {}, [&](const LastSeen& seen) {
    const Container& container = seen.run->container;
    // Replicas need not be sampled in step.
    const bool goes_on =
        container.ended_ms.value_or(INT64_MAX) > newest_ms && newest_ms - seen.unix_ms <= kHourMs;
    return std::tuple(goes_on ? newest_ms : seen.unix_ms, MemoryRoomBytes(*seen.limits),
                      container.identity.started_ms);
  });
}

// Replicas that stop together are no job, and nor is a crash loop. So a run counts only if it began
// after the one before had ended; without an exit code, well after.
int64_t CountJobRuns(std::vector<LastSeen> runs, int64_t up_to_ms) {
  std::ranges::sort(runs, {}, [](const LastSeen& seen) { return seen.run->life; });
  int64_t count = 0;
  int64_t bursts = 0;
  int64_t last_end_ms = kAllTime.from_ms;
  int64_t longest_ms = 0;
  int64_t longest_unfinished_ms = 0;
  for (const auto& [run, limits, seen_ms] : runs) {
    bursts += std::ranges::count_if(run->burst_ends_ms, [&](int64_t ms) { return ms <= up_to_ms; });
    const Container& container = run->container;
    const int64_t pause_ms = run->life.from_ms - last_end_ms;
    last_end_ms = std::max(last_end_ms, seen_ms);
    if (run->running || container.ended_ms.value_or(INT64_MAX) > seen_ms) {
      longest_unfinished_ms = std::max(longest_unfinished_ms, seen_ms - run->life.from_ms);
    } else if (!container.ending.is_abnormal() && 2 * run->CoveredMs() >= run->WallMs()) {
      const bool is_apart = container.ending.reason() == EndReason::kCompleted
                                ? pause_ms >= 0 || container.identity.runtime == "slurm"
                                : pause_ms >= kScheduledPauseMs;
      count += is_apart ? 1 : 0;
      longest_ms = std::max(longest_ms, run->life.length_ms());
    }
  }
  // A run that goes on for far longer than they did may need far more.
  return bursts + (longest_unfinished_ms > 2 * longest_ms ? 0 : count);
}

// A slice that the workload's life covers less than half of has probably missed its peak.
void DropPartialSlices(const Window& life, Evidence& evidence) {
  std::erase_if(evidence.slice_peaks_bytes, [&](const auto& peak) {
    return 2 * OverlapMs(life, {peak.first - evidence.slice_ms, peak.first}) < evidence.slice_ms;
  });
}

}  // namespace

bool Evidence::HasEnough(Metric metric) const {
  const int64_t covered_ms = use.part(metric).covered_ms;
  if (is_cut_short) return false;
  if (job_runs >= kFewestJobRuns) return covered_ms > 0;
  return span_ms >= kLeastAdviceSpanMs && covered_ms >= kLeastAdviceSampledMs &&
         samples >= kFewestAdviceSamples &&
         static_cast<double>(covered_ms) >= kLeastAdviceCoverage * static_cast<double>(lived_ms);
}

double Evidence::WithinCpuRange(double cores) const {
  const Aggregate& cpu = use.part(Metric::kCpu);
  return std::max(cpu.min, std::min(cores, cpu.max));
}

double MemoryRoomBytes(const Limits& limits) {
  const Limit& limit = limits.memory_bytes;
  return limit.state == LimitState::kUnlimited ? HUGE_VAL : limit.in_effect.value_or(0);
}

Evidence GatherEvidence(WorkloadHistory history, int64_t slice_ms, int64_t up_to_ms) {
  Evidence evidence{.slice_ms = slice_ms};
  Window life{INT64_MAX, INT64_MIN};
  std::vector<LastSeen> runs;
  for (const SlicedRun& run : history) {
    AddKillsOfRun(run, up_to_ms, evidence);
    const auto beyond = run.slices.upper_bound(up_to_ms);
    if (beyond == run.slices.begin()) continue;
    AddSlicesOfRun(run, up_to_ms, evidence);
    if (const auto& peaks = run.recent_peaks_bytes; !peaks.empty()) {
      evidence.recent_peaks_bytes.emplace_back(
          peaks.begin(), std::ranges::upper_bound(peaks, std::pair(up_to_ms, HUGE_VAL)));
    }
    const auto& [end_ms, last] = *std::prev(beyond);
    runs.push_back({&run, &last.limits, std::min(run.life.to_ms, end_ms)});
    evidence.lived_ms += runs.back().unix_ms - run.life.from_ms;
    life = {std::min(life.from_ms, run.life.from_ms), std::max(life.to_ms, runs.back().unix_ms)};
  }
  if (!runs.empty()) {
    evidence.span_ms = life.length_ms();
    const LastSeen today = TodaysRun(runs, life.to_ms);
    evidence.newest = today.run;
    evidence.limits = *today.limits;
    evidence.job_runs = CountJobRuns(runs, up_to_ms);
    evidence.is_cut_short = std::ranges::all_of(runs, [&](const LastSeen& seen) {
      const Container& container = seen.run->container;
      return container.identity.is_of_job() && container.ending.is_abnormal() &&
             container.ended_ms <= up_to_ms;
    });
    DropPartialSlices(life, evidence);
  } else if (evidence.oom_kills > 0) {
    // Every run died before its first sample.
    evidence.newest = &*std::ranges::max_element(history, {}, [&](const SlicedRun& run) {
      return run.life.to_ms <= up_to_ms ? run.life.to_ms : INT64_MIN;
    });
    evidence.limits = evidence.newest->limits_if_sliceless;
  }
  CountDaysBack(evidence.daily_peaks);
  CountDaysBack(evidence.cpu_slices);
  evidence.throttled_ratio = ThrottledUnderTodaysLimit(evidence);
  return evidence;
}

}  // namespace headroom
