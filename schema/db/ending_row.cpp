#include "schema/db/ending_row.h"

#include <fmt/core.h>

#include "schema/model/text.h"

namespace headroom {

std::string EndingColumns() {
  return fmt::format("c.exit_code, c.oom_killed, {}, c.stated_reason, c.end_message, c.exited_ms",
                     kEndInferredSql);
}

Ending EndingAt(const Cursor& row, int first_column) {
  return {.exit_code = row.MaybeInt(first_column),
          .oom_killed = row.Int(first_column + 1) != 0,
          .inferred = row.Int(first_column + 2) != 0,
          .stated_reason = EndReasonNamed(row.Bytes(first_column + 3)),
          .message = row.Text(first_column + 4),
          .exited_ms = row.MaybeInt(first_column + 5)};
}

Ending ReadEnding(Connection& db, int64_t container) {
  static const std::string sql =
      fmt::format("SELECT {} FROM _container c WHERE c.id = ?", EndingColumns());
  Cursor row = db.Query(sql, container);
  return row.Next() ? EndingAt(row, 0) : Ending{};
}

void WriteEnding(Connection& db, int64_t container, const Ending& ending) {
  db.Run(
      "UPDATE _container SET exit_code = ?, oom_killed = ?, oom_inferred = ?,"
      " stated_reason = nullif(?, 'unknown'), end_message = nullif(?, ''), exited_ms = ?"
      " WHERE id = ?",
      ending.exit_code, ending.oom_killed ? 1 : 0, ending.inferred ? 1 : 0,
      EndReasonName(ending.stated_reason), ValidUtf8(ending.message), ending.exited_ms, container);
}

}  // namespace headroom
