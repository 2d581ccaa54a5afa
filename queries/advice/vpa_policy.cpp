// The target of the Kubernetes Vertical Pod Autoscaler's recommender, with its default settings.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "queries/advice/policy.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr double kVpaBucketGrowth = 1.05;
constexpr double kVpaFirstBucketBytes = 1e7;
constexpr double kVpaFirstBucketCores = 0.01;
constexpr double kVpaTargetShare = 0.9;
constexpr double kVpaMarginFactor = 1.15;
constexpr int64_t kVpaMemoryDays = 8;
constexpr double kVpaLeastBytes = 250 * kMiB;
constexpr double kVpaLeastCores = 0.025;
constexpr double kVpaOomFactor = 1.2;
constexpr double kVpaLeastOomStepBytes = 100 * kMiB;

double HalvedEachDay(int64_t days) { return std::exp2(-static_cast<double>(days)); }

// `weights` is by value, and not empty.
template <typename Value>
Value VpaPercentile(const std::map<Value, double>& weights) {
  double total = 0;
  for (const auto& [value, weight] : weights) total += weight;
  double below = 0;
  for (const auto& [value, weight] : weights) {
    below += weight;
    if (below >= total * kVpaTargetShare) return value;
  }
  return weights.rbegin()->first;
}

double DecayedPeakBytes(const Evidence& evidence) {
  std::map<double, double> weights;
  for (const DailyPeak& peak : evidence.daily_peaks) {
    if (peak.day >= kVpaMemoryDays) continue;
    double bytes = peak.memory_bytes;
    if (peak.oom_killed) {
      bytes = std::max(bytes, peak.reserved_bytes.value_or(0));
      bytes = std::max(bytes * kVpaOomFactor, bytes + kVpaLeastOomStepBytes);
    }
    weights[bytes] += HalvedEachDay(peak.day);
  }
  return VpaPercentile(weights);
}

double DecayedBusyCores(const Evidence& evidence) {
  std::map<int64_t, double> weights{{0, 0}};
  for (const Evidence::CpuSlice& each : evidence.cpu_slices) {
    const double decay = HalvedEachDay(each.day);
    for (const Histogram::Bin& bin : each.slice->cpu_histogram.bins()) {
      weights[bin.index] += decay * static_cast<double>(bin.weight_ms);
    }
  }
  return evidence.WithinCpuRange(Histogram::ValueOf(VpaPercentile(weights)));
}

// VPA sets requests, and a limit keeps its ratio to the request.
double LimitPerRequest(const Limit& limit, std::optional<double> request) {
  return limit.own && request && *request > 0 ? std::max(1.0, *limit.own / *request) : 1;
}

}  // namespace

double VpaTarget(double value, double first_bucket_size) {
  const double scale = first_bucket_size / (kVpaBucketGrowth - 1);
  const double bucket = std::floor(std::log1p(value / scale) / std::log(kVpaBucketGrowth));
  return scale * (std::pow(kVpaBucketGrowth, bucket + 1) - 1) * kVpaMarginFactor;
}

Sizing SizeAsVpa(const Evidence& evidence, Reasons& reasons) {
  Sizing sizing;
  const Limits& today = evidence.limits;
  if (evidence.HasEnough(Metric::kMemory)) {
    const double peak_bytes = DecayedPeakBytes(evidence);
    const double target_bytes = VpaTarget(peak_bytes, kVpaFirstBucketBytes);
    const double request_bytes = std::ceil(std::max(kVpaLeastBytes, target_bytes));
    sizing.memory_request_bytes = request_bytes;
    sizing.memory_limit_bytes =
        std::ceil(request_bytes * LimitPerRequest(today.memory_bytes, today.requests.memory_bytes));
    reasons.push_back(fmt::format("p90 of recent daily memory peaks{} was {}, {}",
                                  evidence.oom_kills > 0 ? ", raised for OOM kills," : "",
                                  FormatBytes(peak_bytes),
                                  target_bytes < kVpaLeastBytes ? "under the floor" : "plus 15%"));
  }
  if (evidence.HasEnough(Metric::kCpu)) {
    const double busy_cores = DecayedBusyCores(evidence);
    const double request_cores =
        CeilToMillicores(std::max(kVpaLeastCores, VpaTarget(busy_cores, kVpaFirstBucketCores)));
    sizing.cpu_request_cores = request_cores;
    reasons.push_back("recent CPU p90 was " + CoresInWords(busy_cores));
  }
  return sizing;
}

}  // namespace headroom
