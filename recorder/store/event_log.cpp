#include "recorder/store/event_log.h"

#include "schema/db/json_columns.h"

namespace headroom {

void InsertEvent(Connection& db, const TickRow& tick, std::optional<int64_t> container,
                 std::string_view kind, const std::vector<Field>& detail) {
  db.Run("INSERT INTO _event (unix_ms, node, container, kind, detail) VALUES (?, ?, ?, ?, ?)",
         tick.unix_ms, tick.node, container, kind, FieldsToJson(detail));
}

}  // namespace headroom
