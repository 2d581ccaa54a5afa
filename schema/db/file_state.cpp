#include "schema/db/file_state.h"

namespace headroom {

bool IsImported(Connection& db) { return db.Text("SELECT kind FROM _file_state") == "imported"; }

std::optional<int64_t> NewestMs(Connection& db) { return db.Int("SELECT unix_ms FROM _newest"); }

int64_t RolledTick(Connection& db) {
  return db.Int("SELECT rolled_tick FROM _file_state").value_or(0);
}

RetentionPolicy ReadPolicy(Connection& db) {
  Cursor row = db.Query(
      "SELECT retain_raw_ms, retain_5m_ms, retain_1h_ms, max_size_bytes FROM _file_state"
      " WHERE max_size_bytes IS NOT NULL");
  return row.Next() ? RetentionPolicy{row.Int(0), row.Int(1), row.Int(2), row.Int(3)}
                    : RetentionPolicy{};
}

void WritePolicy(Connection& db, const RetentionPolicy& policy) {
  db.Run(
      "UPDATE _file_state SET retain_raw_ms = ?, retain_5m_ms = ?, retain_1h_ms = ?,"
      " max_size_bytes = ?",
      policy.raw_ms, policy.five_minutes_ms, policy.hourly_ms, policy.max_size_bytes);
}

}  // namespace headroom
