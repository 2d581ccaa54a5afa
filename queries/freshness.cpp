#include "queries/freshness.h"

#include <cstdlib>

namespace headroom {

Freshness FreshnessOf(Recording& recording, int64_t now_ms) {
  // The recorder's own interval counts, and not that of a `run` whose ticks lie between its own.
  const std::optional<int64_t> interval_ms = recording.db.Int(
      "SELECT coalesce((SELECT interval_ms FROM _tick WHERE id > newest.id - 10000"
      " AND monotonic_ms IS NOT NULL ORDER BY id DESC), interval_ms)"
      " FROM _tick newest ORDER BY id DESC LIMIT 1");
  const int64_t age_ms = now_ms - recording.newest_ms;
  return {age_ms, std::abs(age_ms) > 3 * interval_ms.value_or(0) + 2 * kSecondMs};
}

}  // namespace headroom
