#include "recorder/store/process_lists.h"

#include "schema/db/ending_row.h"
#include "schema/db/layout.h"

namespace headroom {
namespace {

constexpr std::string_view kInsertListSql = "INSERT INTO _process_list VALUES (?, ?, ?)";
constexpr std::string_view kKeepListSql =
    "INSERT OR REPLACE INTO _last_process_list (container, unix_ms, interval_ms, processes)"
    " VALUES (?, ?, ?, ?)";

}  // namespace

void InsertProcessList(Connection& db, int64_t tick, int64_t container, const ProcessList& list) {
  db.Run(kInsertListSql, RowId(tick, container), list.interval_ms,
         EncodeProcessGroups(list.groups));
}

int64_t ExpireProcessLists(Connection& db, int64_t tick, int64_t unix_ms) {
  const int64_t first = RowId(tick, 0);
  const int64_t last = RowId(tick, kLastSeriesId);
  for (Cursor list = db.Query(
           "SELECT c.id, p.interval_ms, p.processes FROM _process_list p CROSS JOIN _container c"
           " ON c.id = p.id & ? WHERE p.id BETWEEN ? AND ? AND c.ended_ms <= ?",
           kLastSeriesId, first, last, unix_ms + kLastMinutesMs);
       list.Next();) {
    if (!ReadEnding(db, list.Int(0)).is_abnormal()) continue;
    db.Run(kKeepListSql, list.Int(0), unix_ms, list.Int(1), list.Bytes(2));
  }
  return db.Run("DELETE FROM _process_list WHERE id BETWEEN ? AND ?", first, last);
}

void CopyProcessList(Connection& source, int64_t source_sample, Connection& db, int64_t sample) {
  Cursor list =
      source.Query("SELECT interval_ms, processes FROM _process_list WHERE id = ?", source_sample);
  if (list.Next()) db.Run(kInsertListSql, sample, list.Int(0), list.Bytes(1));
}

void CopyLastProcessLists(Connection& source, int64_t source_container, Connection& db,
                          int64_t container) {
  for (Cursor list = source.Query(
           "SELECT unix_ms, interval_ms, processes FROM _last_process_list WHERE container = ?",
           source_container);
       list.Next();) {
    // An older copy of the recording may have brought the same list with its tick.
    if (db.Int("SELECT 1 FROM _tick t CROSS JOIN _process_list p ON p.id = (t.id << ?) + ? WHERE "
               "t.unix_ms = ?",
               kSeriesIdBits, container, list.Int(0))) {
      continue;
    }
    db.Run(kKeepListSql, container, list.Int(0), list.Int(1), list.Bytes(2));
  }
}

}  // namespace headroom
