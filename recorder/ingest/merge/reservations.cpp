#include "recorder/ingest/merge/reservations.h"

#include <algorithm>
#include <set>
#include <string>

namespace headroom {
namespace {

std::set<std::string> PodsWithOpenReservation(Connection& db, int64_t node) {
  std::set<std::string> pod_uids;
  for (Cursor rows =
           db.Query("SELECT pod_uid FROM _reservation WHERE to_ms IS NULL AND node = ?", node);
       rows.Next();) {
    pod_uids.insert(rows.Text(0));
  }
  return pod_uids;
}

// Rows of one pod that start together are the same. No instant may count twice, so a row that one
// file left open ends where the other file goes on.
void CopyReservations(Connection& source, Connection& db, int64_t source_node, int64_t node) {
  for (Cursor rows = source.Query("SELECT pod_uid, from_ms, to_ms, name, workload, labels,"
                                  " memory_bytes, cpu_cores FROM _reservation WHERE node = ?",
                                  source_node);
       rows.Next();) {
    const int64_t held = db.Run(
        "UPDATE _reservation SET to_ms = coalesce(?, to_ms) WHERE pod_uid = ? AND from_ms = ?"
        " AND node = ?",
        rows.MaybeInt(2), rows.Bytes(0), rows.Int(1), node);
    if (held > 0) continue;
    Cursor insert = db.Query(
        "INSERT INTO _reservation (node, pod_uid, from_ms, to_ms, name, workload, labels,"
        " memory_bytes, cpu_cores) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        node);
    for (int column = 0; column < rows.column_count(); ++column) insert.Bind(rows.Any(column));
    insert.Next();
  }
  for (Cursor pods =
           source.Query("SELECT DISTINCT pod_uid FROM _reservation WHERE node = ?", source_node);
       pods.Next();) {
    db.Run(
        "UPDATE _reservation SET to_ms = o.next_ms FROM (SELECT id AS number, lead(from_ms) OVER"
        " (ORDER BY from_ms) AS next_ms FROM _reservation WHERE pod_uid = ? AND node = ?) o"
        " WHERE id = o.number AND o.next_ms < coalesce(to_ms, o.next_ms + 1)",
        pods.Bytes(0), node);
  }
}

}  // namespace

void MergeReservations(Connection& source, Connection& db, int64_t source_node, int64_t node) {
  constexpr std::string_view kEndSql = "SELECT max(to_ms) FROM _node_coverage WHERE node = ?";
  const std::optional<int64_t> offered_ms = source.Int(kEndSql, source_node);
  const std::optional<int64_t> held_ms = db.Int(kEndSql, node);
  // The later file knows which reservations last. The others end with the earlier file.
  const std::set<std::string> lasting = offered_ms > held_ms
                                            ? PodsWithOpenReservation(source, source_node)
                                            : PodsWithOpenReservation(db, node);
  CopyReservations(source, db, source_node, node);
  for (const std::string& pod_uid : PodsWithOpenReservation(db, node)) {
    if (lasting.contains(pod_uid)) continue;
    db.Run("UPDATE _reservation SET to_ms = ? WHERE pod_uid = ? AND node = ? AND +to_ms IS NULL",
           std::min(offered_ms, held_ms), pod_uid, node);
  }
}

}  // namespace headroom
