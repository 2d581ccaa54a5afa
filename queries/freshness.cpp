#include "queries/freshness.h"

#include <cstdlib>

namespace headroom {

std::optional<RecorderTick> LastRecorderTick(Connection& db, int64_t up_to_tick) {
  // Only a recorder saves its policy. If its ticks have all expired, the oldest that is left is
  // near.
  if (!db.Int("SELECT max_size_bytes FROM _file_state")) return std::nullopt;
  Cursor row = db.Query(
      "SELECT unix_ms, interval_ms FROM _tick WHERE id <= ? AND (monotonic_ms IS NOT NULL"
      " OR id = (SELECT min(id) FROM _tick)) ORDER BY id DESC LIMIT 1",
      up_to_tick);
  return row.Next() ? std::optional(RecorderTick{row.Int(0), row.Int(1)}) : std::nullopt;
}

Freshness FreshnessOf(Recording& recording, int64_t now_ms) {
  const auto [sampled_ms, interval_ms] =
      LastRecorderTick(recording.db)
          .value_or(RecorderTick{recording.newest_ms, recording.interval_ms.value_or(0)});
  return {sampled_ms, StaleAfterMs(interval_ms),
          std::abs(now_ms - sampled_ms) > StaleAfterMs(interval_ms)};
}

void PassOverStale(Fleet& fleet, int64_t now_ms) {
  std::vector<Recording> fresh;
  for (Recording& recording : fleet.recordings) {
    if (!FreshnessOf(recording, now_ms).stale) fresh.push_back(std::move(recording));
  }
  if (!fresh.empty()) fleet.recordings.swap(fresh);
}

}  // namespace headroom
