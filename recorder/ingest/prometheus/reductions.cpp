#include "recorder/ingest/prometheus/reductions.h"

#include <fmt/core.h>

#include <algorithm>

namespace headroom {
namespace {

using Reductions = std::vector<Reduction>;

// It reaches back into the hour before, or a change between two hours would show in neither.
constexpr const char* kHoursWithChange = "changes(SERIES[65m]) > 0";
// In Prometheus 2 a range includes its start, so a sample on the hour would count in two hours.
constexpr const char* kCountOfSamples = "count_over_time(SERIES[3599999ms])";
constexpr std::string_view kWithoutParts =
    "sum without (cpu, core, mode, device, nic, disk, volume)";

Reductions ReduceMemory() {
  return {{"round(avg_over_time(SERIES[3599999ms]))", SlotFor(Metric::kMemory)},
          {"min_over_time(SERIES[1h])", Slot::kMemoryMin},
          {"max_over_time(SERIES[1h])", Slot::kMemoryMax},
          {kCountOfSamples, Slot::kSamples}};
}

// irate divides by the real time between two samples, as an import of the samples does. Drawing
// some rates costs the engine far less than computing percentiles of them all.
void AddCpuRates(bool sums_parts, Reductions& reductions) {
  const std::string rate =
      sums_parts ? fmt::format("{} (irate(SERIES[5m]))", kWithoutParts) : "irate(SERIES[5m])";
  reductions.push_back({fmt::format("round({}, 0.0001)", rate), Slot::kFirstCpuDraw});
  reductions.push_back(
      {fmt::format("round(max_over_time(({})[1h:59s]), 0.0001)", rate), Slot::kCpuMax});
}

Reductions ReduceContainerCpu(const CpuCounters& counters) {
  // The last value of each hour gives the exact gain, where increase() would extrapolate.
  Reductions reductions{
      {"last_over_time(SERIES[10m])", SlotFor(Metric::kCpu), PrometheusMetric::Role::kRate}};
  if (counters.may_restart) reductions.push_back({"resets(SERIES[65m]) > 0"});
  if (counters.are_alone) reductions.push_back({kCountOfSamples, Slot::kSamples});
  AddCpuRates(counters.are_per_cpu, reductions);
  return reductions;
}

Reductions ReduceContainerUse(const PrometheusMetric& metric, const CpuCounters& counters) {
  using enum Metric;
  const Slot slot = metric.slot;
  if (slot == SlotFor(kMemory)) return ReduceMemory();
  if (slot == SlotFor(kCpu)) return ReduceContainerCpu(counters);
  if (slot == SlotFor(kOomKills)) return {{kHoursWithChange}};
  if (slot == SlotFor(kMemoryUsage)) return {{"max_over_time(SERIES[1h])", slot}};
  if (slot == SlotFor(kMemoryPeak) || slot == SlotFor(kCpuPeriods) ||
      slot == SlotFor(kCpuThrottledPeriods)) {
    return {{"last_over_time(SERIES[10m])", slot, metric.role}};
  }
  return {};
}

Reductions ReduceMachineUse(const PrometheusMetric& metric) {
  if (metric.slot == SlotFor(Metric::kMemory)) return ReduceMemory();
  Reductions reductions{{fmt::format("{} (rate(SERIES[1h]))", kWithoutParts), metric.slot}};
  if (metric.slot == SlotFor(Metric::kCpu)) AddCpuRates(true, reductions);
  return reductions;
}

}  // namespace

bool IsInSummaries(const PrometheusMetric& metric) {
  return metric.exporter != Exporter::kCadvisor || metric.role == PrometheusMetric::Role::kSpec ||
         !ReduceContainerUse(metric, {}).empty();
}

std::vector<Reduction> ReductionsOf(const PrometheusMetric& metric, const CpuCounters& counters) {
  using enum PrometheusMetric::Role;
  switch (metric.role) {
    case kSpec:
    case kResource:
      if (metric.slot == Slot::kStartedMs || metric.slot == Slot::kCpuPeriod) return {};
      if (metric.name != "kube_node_status_capacity") return {{kHoursWithChange}};
      return {{kHoursWithChange},
              {fmt::format("max without (resource, unit) ({})", kCountOfSamples), Slot::kSamples}};
    case kRestarts:
    case kLastEndTime:
      return {{kHoursWithChange}};
    case kEndReason:
    case kLastEndReason:
      return {{"last_over_time(SERIES[1h]) unless last_over_time(SERIES[1h] offset 1h)"}};
    case kInfo:
    case kAutoscaler:
    case kLastExitCode:
      return {};
    default:
      return metric.exporter == Exporter::kMachine ? ReduceMachineUse(metric)
                                                   : ReduceContainerUse(metric, counters);
  }
}

int64_t CpuDrawStepMs(const Window& window) {
  // With 37 s over whole minutes, no job that runs by the clock keeps in step with the draws.
  return std::clamp(FloorTo(window.length_ms() / 2000, kMinuteMs), 2 * kMinuteMs, 9 * kMinuteMs) +
         (37 * kSecondMs);
}

}  // namespace headroom
