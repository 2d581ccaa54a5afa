#pragma once

#include <cstdint>
#include <optional>

#include "schema/db/connection.h"
#include "schema/model/summary.h"
#include "schema/model/time.h"

namespace headroom {

// What a container or a recorded node has gained in all the ticks that are rolled up. Retention
// leaves this alone, so counters that start from it never fall.

inline bool HasLifetimeTotal(const MetricInfo& info) {
  return info.kind == MetricKind::kRate || !info.total_name.empty();
}

// `seen` is from the time of the summary's first sample to that of its last.
void AddToTotals(Connection& db, Subject subject, int64_t series_id, const Summary& summary,
                 const Window& seen);

struct RolledTotals {
  int64_t first_ms = 0;
  Amounts amounts;  // Of the rates and counts.
};
std::optional<RolledTotals> ReadTotals(Connection& db, Subject subject, int64_t series_id);

}  // namespace headroom
