#include "recorder/ingest/hour_summary.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace headroom {
namespace {

std::vector<double> CpuDrawsOf(const StagedRow& row) {
  std::vector<double> draws;
  for (size_t index = 0; index < kMostCpuDraws; ++index) {
    if (const std::optional<double> cores = row.Get(SlotForCpuDraw(index))) draws.push_back(*cores);
  }
  return draws;
}

// Values that spread evenly from the least to the mean, and from there to the highest. So many of
// them lie below the mean that it comes out right.
std::vector<double> SpreadAroundMean(const Aggregate& part, double mean) {
  constexpr int kValues = 20;
  if (part.min == part.max) return {mean};
  const double share_below = (part.max - mean) / (part.max - part.min);
  std::vector<double> values;
  for (int index = 0; index < kValues; ++index) {
    const double share = (index + 0.5) / kValues;
    values.push_back(share < share_below
                         ? std::lerp(part.min, mean, share / share_below)
                         : std::lerp(mean, part.max, (share - share_below) / (1 - share_below)));
  }
  return values;
}

}  // namespace

Summary SummaryOfHour(const StagedRow& row, const Sample& means, int64_t version,
                      const Denominators& denominators) {
  Summary summary;
  summary.Add(means, version);
  summary.samples =
      std::llround(std::clamp<double>(row.Get(Slot::kSamples).value_or(1), 1, kHourMs));
  for (size_t index = 0; index < kDistributedMetrics.size(); ++index) {
    const Metric metric = kDistributedMetrics[index];
    Aggregate& part = summary.part(metric);
    if (part.covered_ms == 0) continue;
    const bool is_cpu = metric == Metric::kCpu;
    const double mean = part.max;
    part.max = std::max(mean, row.Get(is_cpu ? Slot::kCpuMax : Slot::kMemoryMax).value_or(0));
    if (!is_cpu) part.min = std::min(mean, row.Get(Slot::kMemoryMin).value_or(mean));
    std::vector<double> values = is_cpu ? CpuDrawsOf(row) : std::vector<double>();
    if (values.empty()) values = SpreadAroundMean(part, mean);
    const int64_t count = std::ssize(values);
    for (int64_t each = 0; each < count; ++each) {
      part.min = std::min(part.min, values[each]);
      part.max = std::max(part.max, values[each]);
      summary.histograms[index].Add(
          values[each], (part.covered_ms * (each + 1) / count) - (part.covered_ms * each / count));
    }
  }
  summary.DeriveRelatives(denominators);
  return summary;
}

}  // namespace headroom
