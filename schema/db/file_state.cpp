#include "schema/db/file_state.h"

namespace headroom {

bool IsImported(Connection& db) { return db.Text("SELECT kind FROM _file_state") == "imported"; }

std::optional<int64_t> NewestMs(Connection& db) { return db.Int(kNewestSql); }

std::optional<RecorderTick> LastRecorderTick(Connection& db, int64_t up_to_tick) {
  // Only a recorder saves its policy. If all its ticks have expired, the oldest tick stands in.
  if (!db.Int("SELECT max_size_bytes FROM _file_state")) return std::nullopt;
  Cursor row = db.Query(
      "SELECT unix_ms, interval_ms FROM _tick WHERE id <= ? AND (monotonic_ms IS NOT NULL"
      " OR id = (SELECT min(id) FROM _tick)) ORDER BY id DESC LIMIT 1",
      up_to_tick);
  return row.Next() ? std::optional(RecorderTick{row.Int(0), row.Int(1)}) : std::nullopt;
}

FileRank RankOf(Connection& db) {
  Cursor last = db.Query("SELECT interval_ms, id FROM _tick ORDER BY id DESC LIMIT 1");
  if (!last.Next()) return {};
  return {LastRecorderTick(db).value_or(RecorderTick{0, last.Int(0)}).interval_ms, last.Int(1),
          NewestMs(db).value_or(0)};
}

int64_t RolledTick(Connection& db) {
  return db.Int("SELECT rolled_tick FROM _file_state").value_or(0);
}

RetentionPolicy ReadPolicy(Connection& db) {
  Cursor row = db.Query(
      "SELECT retain_raw_ms, retain_5m_ms, retain_1h_ms, max_size_bytes, retain_packed_ms"
      " FROM _file_state WHERE max_size_bytes IS NOT NULL");
  return row.Next()
             ? RetentionPolicy{row.Int(0), row.Int(1), row.Int(2), row.Int(3), row.MaybeInt(4)}
             : RetentionPolicy{};
}

void WritePolicy(Connection& db, const RetentionPolicy& policy) {
  db.Run(
      "UPDATE _file_state SET retain_raw_ms = ?, retain_5m_ms = ?, retain_1h_ms = ?,"
      " max_size_bytes = ?, retain_packed_ms = ?",
      policy.raw_ms, policy.five_minutes_ms, policy.hourly_ms, policy.max_size_bytes,
      policy.packed_ms);
}

}  // namespace headroom
