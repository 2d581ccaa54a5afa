// Our own policy. docs/advice.md gives the reason for each number, and how it was tested.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "queries/advice_policy.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr double kMarginScaleBytes = kGiB;
constexpr double kMarginPerSwing = 2;
constexpr double kSteadyMarginRatio = 0.15;
constexpr double kLeastMarginRatio = 0.03;
constexpr double kOomFactor = 1.5;
constexpr double kLeastLimitBytes = 32 * kMiB;

constexpr int kBusyPercentile = 80;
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

double MedianDailyPeakBytes(std::vector<DailyPeak> peaks) {
  const auto middle = peaks.begin() + (std::ssize(peaks) / 2);
  std::ranges::nth_element(peaks, middle, {}, &DailyPeak::memory_bytes);
  return middle->memory_bytes;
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
    reason +=
        fmt::format(" by the kernel's mark less cache ({} in samples)", FormatBytes(sampled_bytes));
  }
  const Limit& today = evidence.limits.memory_bytes;
  const double today_bytes = today.state == LimitState::kSet ? today.own.value_or(0) : 0;
  if (!evidence.killed_at_bytes && today_bytes > 0 && peak_bytes <= today_bytes &&
      today_bytes < limit_bytes) {
    limit_bytes = today_bytes;
    reason += ", and today's limit sufficed";
  } else {
    reason += ", plus a margin of " + FormatBytes(limit_bytes - peak_bytes);
  }
  sizing.memory_limit_bytes = limit_bytes;
  sizing.memory_request_bytes = std::min(
      limit_bytes, CeilToMebibytes(std::max(1.0, MedianDailyPeakBytes(evidence.daily_peaks))));
  return reason;
}

// A kill hides how much was wanted. The step is taken from the limit that was hit, never from
// earlier advice or the number of kills, so it cannot feed itself.
void SizeMemoryAsHeadroom(const Evidence& evidence, Sizing& sizing, Reasons& reasons) {
  if (evidence.HasEnough(Metric::kMemory)) reasons.push_back(SizeMemoryByUse(evidence, sizing));
  if (!evidence.killed_at_bytes) {
    if (evidence.oom_kills > 0) reasons.emplace_back("OOM-killed, but not at a limit of its own");
    return;
  }
  const double killed_bytes = *evidence.killed_at_bytes;
  const double seen_bytes = evidence.use.part(Metric::kMemory).max;
  const double raised_bytes = CeilToMebibytes(
      std::max({kLeastLimitBytes, killed_bytes * kOomFactor,
                sizing.memory_limit_bytes ? 0 : seen_bytes * (1 + kSteadyMarginRatio)}));
  const std::string killed = "OOM-killed at " + FormatBytes(killed_bytes);
  if (sizing.memory_limit_bytes > raised_bytes) {
    reasons.push_back(killed);
  } else {
    sizing.memory_limit_bytes = raised_bytes;
    reasons = {killed + ", so it needs more than that"};
  }
  sizing.memory_request_bytes =
      std::max(sizing.memory_request_bytes.value_or(0), CeilToMebibytes(killed_bytes));
}

void SizeCpuAsHeadroom(const Evidence& evidence, Sizing& sizing, Reasons& reasons) {
  Histogram all;
  for (const Evidence::CpuSlice& each : evidence.cpu_slices) all.Merge(each.slice->cpu_histogram);
  const double busy_cores = evidence.WithinCpuRange(all.Percentile(kBusyPercentile).value_or(0));
  const double mean_cores = evidence.use.Mean(Metric::kCpu).value_or(0);
  const double level_cores = std::max(busy_cores, mean_cores);
  double request_cores =
      std::max(kLeastRequestCores, level_cores + (kCpuMarginPerRootCore * std::sqrt(level_cores)));
  std::string reason = busy_cores >= mean_cores ? fmt::format("CPU p{} was {}", kBusyPercentile,
                                                              CoresInWords(busy_cores))
                                                : "CPU averaged " + CoresInWords(mean_cores);

  const Limits& today = evidence.limits;
  const double throttled_ratio = evidence.throttled_ratio.value_or(0);
  const bool throttled = throttled_ratio >= kHarmfulThrottledRatio;
  if (throttled) {
    // Its use shows the quota, not the demand.
    request_cores =
        std::max(request_cores, today.requests.cpu_cores.value_or(today.cpu_cores.own.value_or(0)));
    reason += fmt::format(", but it was throttled in {:.0f}% of periods", throttled_ratio * 100);
  }
  request_cores = CeilToMillicores(request_cores);
  sizing.cpu_request_cores = request_cores;
  if (const std::optional<double> own_cores = today.cpu_cores.own;
      own_cores && today.cpu_cores.state == LimitState::kSet &&
      (throttled || request_cores > *own_cores)) {
    const double limit_cores =
        CeilToMillicores(std::max(request_cores, throttled ? *own_cores * kCpuLimitFactor : 0));
    sizing.cpu_limit_cores = limit_cores;
    reason += ", so raise its CPU limit to " + CoresInWords(limit_cores);
  }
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
