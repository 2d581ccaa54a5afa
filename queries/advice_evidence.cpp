#include "queries/advice_evidence.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace headroom {
namespace {

void AddKillsOfRun(const SlicedRun& run, int64_t up_to_ms, Evidence& evidence) {
  for (const auto& [unix_ms, kill] : run.kills) {
    if (unix_ms > up_to_ms) break;
    evidence.oom_kills += kill.count;
    evidence.killed_at_bytes = std::max(evidence.killed_at_bytes, kill.own_limit_bytes);
  }
}

bool WasKilledOn(const SlicedRun& run, int64_t day, int64_t up_to_ms) {
  const auto kill = run.kills.upper_bound((day - 1) * kDayMs);
  return kill != run.kills.end() && kill->first <= std::min(day * kDayMs, up_to_ms);
}

// The days are still numbered from 1970.
void AddSlicesOfRun(const SlicedRun& run, int64_t up_to_ms, Evidence& evidence) {
  std::optional<double> kernel_peak_bytes;
  double cache_bytes = 0;
  std::optional<int64_t> latest_day;
  for (const auto& [end_ms, slice] : run.slices) {
    if (end_ms > up_to_ms) break;
    const int64_t day = BucketOf(Tier::kDay, end_ms);
    evidence.use.part(Metric::kCpu).Merge(slice.cpu);
    evidence.use.part(Metric::kMemory).Merge(slice.memory);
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
  const Container* container = nullptr;
  const Limits* limits = nullptr;
  int64_t unix_ms = 0;
};

Limits TodaysLimits(const std::vector<LastSeen>& runs, int64_t newest_ms) {
  return *std::ranges::max(runs, {}, [&](const LastSeen& run) {
            // Replicas need not be sampled in step.
            const bool goes_on = run.container->ended_ms.value_or(INT64_MAX) > newest_ms &&
                                 newest_ms - run.unix_ms <= kHourMs;
            return std::tuple(goes_on ? newest_ms : run.unix_ms, MemoryRoomBytes(*run.limits),
                              run.container->identity.started_ms);
          }).limits;
}

}  // namespace

bool Evidence::HasEnough(Metric metric) const {
  return span_ms >= kLeastAdviceSpanMs && use.part(metric).covered_ms >= kLeastAdviceSampledMs;
}

double Evidence::WithinCpuRange(double cores) const {
  const Part& cpu = use.part(Metric::kCpu);
  return std::max(cpu.min, std::min(cores, cpu.max));
}

double MemoryRoomBytes(const Limits& limits) {
  const Limit& limit = limits.memory_bytes;
  return limit.state == LimitState::kUnlimited ? HUGE_VAL : limit.in_effect.value_or(0);
}

Evidence GatherEvidence(const WorkloadHistory& history, int64_t up_to_ms) {
  Evidence evidence;
  Window life{INT64_MAX, INT64_MIN};
  std::vector<LastSeen> runs;
  for (const SlicedRun& run : history) {
    AddKillsOfRun(run, up_to_ms, evidence);
    const auto beyond = run.slices.upper_bound(up_to_ms);
    if (beyond == run.slices.begin()) continue;
    AddSlicesOfRun(run, up_to_ms, evidence);
    const auto& [end_ms, last] = *std::prev(beyond);
    runs.push_back({&run.container, &last.limits, std::min(run.life.to_ms, end_ms)});
    life = {std::min(life.from_ms, run.life.from_ms), std::max(life.to_ms, runs.back().unix_ms)};
  }
  if (!runs.empty()) {
    evidence.span_ms = life.length_ms();
    evidence.limits = TodaysLimits(runs, life.to_ms);
  }
  CountDaysBack(evidence.daily_peaks);
  CountDaysBack(evidence.cpu_slices);
  evidence.throttled_ratio = ThrottledUnderTodaysLimit(evidence);
  return evidence;
}

}  // namespace headroom
