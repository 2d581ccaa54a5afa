// The `simple` strategy of Robusta's KRR, with its default settings.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "queries/advice/policy.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr int64_t kKrrLeastSampledMs = 100 * (75 * kSecondMs);  // 100 points at its step.
constexpr double kKrrMemoryFactor = 1.15;
constexpr double kKrrLeastBytes = 100 * kMiB;
constexpr int kKrrCpuPercentile = 95;
constexpr double kKrrLeastCores = 0.01;

bool HasEnoughForKrr(const Evidence& evidence, Metric metric) {
  return evidence.HasEnough(metric) && evidence.use.part(metric).covered_ms >= kKrrLeastSampledMs;
}

// Outside Kubernetes, the runs of one name on one node stand for a pod.
double BusiestPodCores(const Evidence& evidence) {
  std::map<std::pair<std::string, std::string>, Histogram> pods;
  for (const Evidence::CpuSlice& each : evidence.cpu_slices) {
    const Container& container = each.run->container;
    const std::string pod = container.ValueOf("pod");
    pods[{container.node, pod.empty() ? container.identity.name : pod}].Merge(
        each.slice->cpu_histogram);
  }
  double cores = 0;
  for (const auto& [pod, histogram] : pods) {
    cores = std::max(cores, histogram.Percentile(kKrrCpuPercentile).value_or(0));
  }
  return evidence.WithinCpuRange(cores);
}

}  // namespace

Sizing SizeAsKrr(const Evidence& evidence, Reasons& reasons) {
  Sizing sizing;
  if (HasEnoughForKrr(evidence, Metric::kMemory)) {
    const double peak_bytes = evidence.use.part(Metric::kMemory).max;
    const double wanted_bytes = peak_bytes * kKrrMemoryFactor;
    sizing.memory_limit_bytes = CeilToMebibytes(std::max(kKrrLeastBytes, wanted_bytes));
    sizing.memory_request_bytes = sizing.memory_limit_bytes;
    reasons.push_back(fmt::format("memory peaked at {}, {}", FormatBytes(peak_bytes),
                                  wanted_bytes < kKrrLeastBytes ? "under the floor" : "plus 15%"));
  }
  if (evidence.oom_kills > 0) reasons.emplace_back("OOM-killed, which this policy ignores");
  if (HasEnoughForKrr(evidence, Metric::kCpu)) {
    const double busy_cores = BusiestPodCores(evidence);
    sizing.cpu_request_cores = CeilToMillicores(std::max(kKrrLeastCores, busy_cores));
    reasons.push_back("CPU p95 of the busiest replica was " + CoresInWords(busy_cores));
  }
  return sizing;
}

}  // namespace headroom
