#include "schema/model/overlap.h"

#include <tuple>

namespace headroom {

bool FileRank::IsAbove(const FileRank& other) const {
  return std::tie(other.interval_ms, ticks, newest_ms) >
         std::tie(interval_ms, other.ticks, other.newest_ms);
}

int64_t FirstSampleStartMs(int64_t first_ms, int64_t mean_interval_ms, int64_t first_limits_ms) {
  return first_limits_ms < first_ms ? first_limits_ms
                                    : first_ms - std::max<int64_t>(1, mean_interval_ms);
}

Claim ClaimTime(const Spans& sampled, const Spans& taken) {
  if (sampled.empty()) return {};
  return {Without(sampled, taken), Within(taken, {sampled.front().from_ms, sampled.back().to_ms})};
}

bool IsDuplicateEvent(const Claim& claim, int64_t unix_ms, int64_t interval_ms) {
  return !claim.duplicate.empty() &&
         (claim.owned.empty() || Overlaps(claim.duplicate, {unix_ms - interval_ms, unix_ms}));
}

bool TrimDuplicateTime(Sample& sample, int64_t end_ms, const Spans& duplicate) {
  const Spans covered =
      Within(duplicate, {end_ms - sample.interval_ms + kCoverageToleranceMs, end_ms - 1});
  if (covered.empty()) return false;
  const int64_t owned_ms = end_ms - covered.back().to_ms;
  const double share = static_cast<double>(owned_ms) / static_cast<double>(sample.interval_ms);
  for (const Metric metric : sample.amounts.known()) {
    if (Info(metric).kind != MetricKind::kRate) continue;
    sample.amounts.Set(metric, ScaledIfKnown(sample.amounts.Get(metric), share));
  }
  sample.interval_ms = owned_ms;
  return true;
}

}  // namespace headroom
