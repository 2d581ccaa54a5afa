// Our own policy. docs/advice.md gives the reason for each number, and how it was tested.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "queries/advice/memory_growth.h"
#include "queries/advice/policy.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr double kMarginScaleBytes = kGiB;
constexpr double kMarginPerSwing = 2;
constexpr double kSteadyMarginRatio = 0.15;
constexpr double kLeastMarginRatio = 0.03;
constexpr double kOomFactor = 1.5;
constexpr double kLeastLimitBytes = 32 * kMiB;

// A cut brings a growing workload's kill nearer, so it must last this long.
constexpr int64_t kCutMustLastMs = 90 * kDayMs;
constexpr double kLeastPossibleBytes = 4 * kKiB;
// Requests follow recent use. Only the limit has to cover all of a long window.
constexpr int64_t kRequestDays = 14;
constexpr int kBusyPercentile = 80;
// A job cannot go above its whole CPUs, so these must cover its parallel phases too.
constexpr int kWholeCpusPercentile = 95;
constexpr double kCpuMarginPerRootCore = 0.25;
constexpr double kLeastRequestCores = 0.01;
constexpr double kHarmfulThrottledRatio = 0.05;
constexpr double kCpuLimitFactor = 1.5;

// Use that is the sum of many independent parts strays by the square root of its size. A workload
// that has hardly strayed at all gets less.
double MemoryMarginBytes(double peak_bytes, double mean_bytes) {
  const double most_bytes =
      std::max(kSteadyMarginRatio * peak_bytes, kMarginPerSwing * (peak_bytes - mean_bytes));
  return std::clamp(std::sqrt(mean_bytes * kMarginScaleBytes), kLeastMarginRatio * peak_bytes,
                    most_bytes);
}

double MedianDailyPeakBytes(std::vector<DailyPeak> peaks, int64_t first_day, int64_t last_day) {
  std::erase_if(peaks,
                [&](const DailyPeak& peak) { return peak.day < first_day || peak.day > last_day; });
  if (peaks.empty()) return 0;
  const auto middle = peaks.begin() + (std::ssize(peaks) / 2);
  std::ranges::nth_element(peaks, middle, {}, &DailyPeak::memory_bytes);
  return middle->memory_bytes;
}

// Returns whether growth sets the limit, which a higher peak in the past may do instead.
bool AllowForGrowth(const MemoryGrowth& growth, double margin_bytes, double today_bytes,
                    double& limit_bytes, Sizing& sizing) {
  const int64_t longest_ms = 3 * growth.reach_ms;
  const double needed_bytes = CeilToMebibytes(std::clamp(
      today_bytes, growth.BytesAfter(growth.reach_ms) + margin_bytes,
      growth.BytesAfter(today_bytes < HUGE_VAL ? kCutMustLastMs : longest_ms) + margin_bytes));
  const bool sets_limit = needed_bytes > limit_bytes;
  limit_bytes = std::max(limit_bytes, needed_bytes);
  const double days = (limit_bytes - margin_bytes - growth.level_bytes) / growth.bytes_per_day;
  const int64_t lasts_ms =
      std::max(growth.reach_ms, FloorTo(std::llround(std::min(days, 365.0) * kDayMs), kDayMs));
  sizing.holds_for_ms =
      std::min(lasts_ms, sets_limit ? longest_ms : sizing.holds_for_ms.value_or(0));
  if (sets_limit) sizing.growth_bytes_per_day = growth.bytes_per_day;
  return sets_limit;
}

// Returns the reason.
std::string SizeMemoryByUse(const Evidence& evidence, Sizing& sizing) {
  const double sampled_bytes = evidence.use.part(Metric::kMemory).max;
  const double peak_bytes = std::max(sampled_bytes, evidence.spike_bytes.value_or(0));
  const double margin_bytes =
      MemoryMarginBytes(peak_bytes, evidence.use.Mean(Metric::kMemory).value_or(0));
  double limit_bytes = CeilToMebibytes(std::max(kLeastLimitBytes, peak_bytes + margin_bytes));
  std::string reason = "memory peaked at " + FormatBytes(peak_bytes);
  if (peak_bytes > sampled_bytes * 1.01) {
    reason += fmt::format(" between samples ({} in them)", FormatBytes(sampled_bytes));
  }
  const Limit& today = evidence.limits.memory_bytes;
  const double today_bytes = today.state == LimitState::kSet ? today.own.value_or(0) : 0;
  sizing.holds_for_ms = AdviceReachMs(evidence.span_ms);
  // A level that has held for the last two days is the new normal, whatever the weeks before were.
  const auto median = [&](int64_t first_day, int64_t last_day) {
    return MedianDailyPeakBytes(evidence.daily_peaks, first_day, last_day);
  };
  double request_bytes =
      std::max({1.0, median(0, kRequestDays), std::min(median(0, 0), median(1, 1))});
  const std::optional<MemoryGrowth> growth = FindMemoryGrowth(evidence);
  if (growth) request_bytes = std::max(request_bytes, growth->BytesAfter(growth->reach_ms));
  if (growth && AllowForGrowth(*growth, margin_bytes, MemoryRoomBytes(evidence.limits), limit_bytes,
                               sizing)) {
    reason += fmt::format(" and grows by {} a day, which the limit allows for {}",
                          FormatBytes(growth->bytes_per_day),
                          FormatDuration(sizing.holds_for_ms.value_or(0)));
  } else if (!growth && !evidence.killed_at_bytes && today_bytes > 0 && peak_bytes <= today_bytes &&
             today_bytes < limit_bytes) {
    limit_bytes = today_bytes;
    reason += ", and today's limit sufficed";
  } else {
    reason += ", plus a margin of " + FormatBytes(limit_bytes - peak_bytes);
  }
  sizing.memory_limit_bytes = limit_bytes;
  sizing.memory_request_bytes = std::min(limit_bytes, CeilToMebibytes(request_bytes));
  return reason;
}

// A kill hides how much was wanted. The step is taken from the limit that was hit, never from
// earlier advice or the number of kills, so it cannot feed itself.
void RaiseForKill(const Evidence& evidence, double killed_bytes, Sizing& sizing, Reasons& reasons) {
  const double seen_bytes =
      std::max(evidence.use.part(Metric::kMemory).max, evidence.spike_bytes.value_or(0));
  const double raised_bytes = CeilToMebibytes(
      std::max({kLeastLimitBytes, killed_bytes * kOomFactor,
                sizing.memory_limit_bytes ? 0 : seen_bytes * (1 + kSteadyMarginRatio)}));
  const std::string killed = "OOM-killed at " + FormatBytes(killed_bytes);
  if (sizing.memory_limit_bytes > raised_bytes) {
    reasons.push_back(killed);
  } else {
    sizing.memory_limit_bytes = raised_bytes;
    sizing.holds_for_ms.reset();
    sizing.growth_bytes_per_day.reset();
    reasons = {killed + ", so it needs more than that"};
  }
  sizing.memory_request_bytes =
      std::max(sizing.memory_request_bytes.value_or(0), CeilToMebibytes(killed_bytes));
}

// After a kill that is not laid to its own limit, or where several limits may have been the one.
void KeepFatalLimit(const Evidence& evidence, double fatal_bytes, Sizing& sizing,
                    Reasons& reasons) {
  const Limit& today = evidence.limits.memory_bytes;
  const bool is_own = evidence.killed_at_bytes || today.state == LimitState::kSet;
  // A pod's limit is the sum of its containers', so a cut would bring the next kill nearer.
  const double least_bytes =
      std::max(fatal_bytes, evidence.killed_at_bytes || !is_own ? 0 : today.own.value_or(0));
  if (!sizing.memory_limit_bytes || sizing.memory_limit_bytes >= least_bytes) return;
  if (is_own) {
    sizing.memory_limit_bytes = least_bytes;
    reasons.push_back(fmt::format("so the limit is not cut below {}", FormatBytes(least_bytes)));
  } else {
    sizing = {};
    reasons = {fmt::format("OOM-killed at a shared limit of {}, so its own need is unknown",
                           FormatBytes(fatal_bytes))};
  }
}

void SizeMemoryAsHeadroom(const Evidence& evidence, Sizing& sizing, Reasons& reasons) {
  if (const std::optional<Evidence::Excess>& excess = evidence.memory_excess) {
    reasons.push_back(fmt::format("memory of {} cannot be true where at most {} could be had",
                                  FormatBytes(excess->used), FormatBytes(excess->most)));
    return;
  }
  if (const double peak_bytes = evidence.use.part(Metric::kMemory).max;
      evidence.HasEnough(Metric::kMemory)) {
    reasons.push_back(peak_bytes < kLeastPossibleBytes
                          ? fmt::format("memory of at most {} cannot be true of a running program",
                                        FormatBytes(peak_bytes))
                          : SizeMemoryByUse(evidence, sizing));
  }
  if (evidence.killed_at_bytes) {
    RaiseForKill(evidence, *evidence.killed_at_bytes, sizing, reasons);
  } else if (evidence.oom_kills > 0) {
    reasons.emplace_back("OOM-killed, but not at a limit of its own");
  }
  if (evidence.highest_fatal_limit_bytes) {
    KeepFatalLimit(evidence, *evidence.highest_fatal_limit_bytes, sizing, reasons);
  }
}

void SizeCpuAsHeadroom(const Evidence& evidence, Sizing& sizing, Reasons& reasons) {
  if (const std::optional<Evidence::Excess>& excess = evidence.cpu_excess) {
    reasons.push_back(fmt::format("CPU of {} cannot be true where at most {} could be had",
                                  CoresInWords(excess->used), CoresInWords(excess->most)));
    return;
  }
  Histogram recent;
  Aggregate recent_use;
  std::array<Aggregate, 2> last_days;
  for (const Evidence::CpuSlice& each : evidence.cpu_slices) {
    if (each.day > kRequestDays) continue;
    recent.Merge(each.slice->cpu_histogram);
    recent_use.Merge(each.slice->cpu);
    if (each.day < std::ssize(last_days)) last_days[each.day].Merge(each.slice->cpu);
  }
  const auto percentile = [&](int percent) {
    return evidence.WithinCpuRange(recent.Percentile(percent).value_or(0));
  };
  const double busy_cores = percentile(kBusyPercentile);
  const double lately_cores =
      std::min(last_days[0].Mean(Metric::kCpu), last_days[1].Mean(Metric::kCpu)).value_or(0);
  const double mean_cores = std::max(lately_cores, recent_use.Mean(Metric::kCpu).value_or(0));
  const double level_cores = std::max(busy_cores, mean_cores);
  double request_cores =
      std::max(kLeastRequestCores, level_cores + (kCpuMarginPerRootCore * std::sqrt(level_cores)));
  std::string reason = busy_cores >= mean_cores ? fmt::format("CPU p{} was {}", kBusyPercentile,
                                                              CoresInWords(busy_cores))
                                                : "CPU averaged " + CoresInWords(mean_cores);

  if (lately_cores == mean_cores && lately_cores > busy_cores) reason += " in the last two days";
  const Limits& today = evidence.limits;
  const double throttled_ratio = evidence.throttled_ratio.value_or(0);
  const bool throttled = throttled_ratio >= kHarmfulThrottledRatio;
  // A thread that never waits is measured at a little over one core at times.
  sizing.whole_cpus =
      std::max(1.0, std::ceil(std::max(percentile(kWholeCpusPercentile), mean_cores) - 0.05));
  if (throttled) {
    // Its use shows the quota, not the demand.
    request_cores =
        std::max(request_cores, today.requests.cpu_cores.value_or(today.cpu_cores.own.value_or(0)));
    reason += fmt::format(", but it was throttled in {:.0f}% of periods", throttled_ratio * 100);
    if (today.cpu_cores.own && today.cpu_cores.state == LimitState::kSet) {
      sizing.cpu_limit_cores = CeilToMillicores(*today.cpu_cores.own * kCpuLimitFactor);
    }
  }
  sizing.cpu_request_cores = CeilToMillicores(request_cores);
  reasons.push_back(reason);
}

}  // namespace

Sizing SizeAsHeadroom(const Evidence& evidence, Reasons& reasons) {
  Sizing sizing;
  SizeMemoryAsHeadroom(evidence, sizing, reasons);
  if (evidence.HasEnough(Metric::kCpu)) SizeCpuAsHeadroom(evidence, sizing, reasons);
  return sizing;
}

}  // namespace headroom
