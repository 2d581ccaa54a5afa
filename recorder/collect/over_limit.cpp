#include "recorder/collect/over_limit.h"

#include <algorithm>

#include "schema/model/time.h"

namespace headroom {

Event Crossing::ToEvent(const std::string& container_id) const {
  const Field resource{"resource", std::string(of_vmem ? "vmem" : "memory")};
  if (!starts) {
    return {"within_limit",
            container_id,
            {resource, {"duration_s", ToSeconds(duration_ms)}, {"peak_bytes", bytes}},
            unix_ms};
  }
  return {"over_limit",
          container_id,
          {resource,
           {"used_bytes", bytes},
           {"limit_bytes", limit_bytes},
           {"rule", std::string(at_once ? "twice_the_limit" : "seen_twice")}},
          unix_ms};
}

std::vector<Crossing> OverLimitRule::Judge(const AgedSum& memory, const AgedSum& vmem,
                                           const Limits& limits, const Instant& now) {
  std::vector<Crossing> crossings;
  for (const bool of_vmem : {true, false}) {
    const AgedSum& used = of_vmem ? vmem : memory;
    const std::optional<double> limit_bytes = of_vmem ? limits.vmem_bytes : limits.memory_bytes.own;
    const bool at_once = limit_bytes && used.total_bytes > 2 * *limit_bytes;
    const bool over = at_once || (limit_bytes && used.aged_bytes > *limit_bytes);
    std::optional<Period>& period = periods_[of_vmem ? 1 : 0];
    if (period && over) {
      period->peak_bytes = std::max(period->peak_bytes, used.total_bytes);
    } else if (period) {
      crossings.push_back({.of_vmem = of_vmem,
                           .bytes = period->peak_bytes,
                           .duration_ms = now.monotonic_ms - period->since_monotonic_ms,
                           .unix_ms = now.unix_ms});
      period.reset();
    } else if (over) {
      period = {now.monotonic_ms, used.total_bytes};
      crossings.push_back(
          {true, of_vmem, at_once, used.total_bytes, limit_bytes.value_or(0), 0, now.unix_ms});
    }
  }
  return crossings;
}

void AddCrossings(const std::vector<Crossing>& crossings, const std::string& container_id,
                  Batch& batch) {
  for (const Crossing& crossing : crossings) batch.events.push_back(crossing.ToEvent(container_id));
}

}  // namespace headroom
