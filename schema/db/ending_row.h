#pragma once

#include <string>
#include <string_view>

#include "schema/db/connection.h"
#include "schema/model/ending.h"

namespace headroom {

// Whether the OOM kill that ended `_container AS c` is a guess. Format 1 said so only in the event.
inline constexpr std::string_view kEndInferredSql =
    "iif(c.oom_killed, coalesce(c.oom_inferred, (SELECT json_extract(detail, '$.inferred')"
    " FROM _event WHERE container = c.id AND kind = 'oom_kill' ORDER BY id DESC), 0), 0)";

// The columns of `_container AS c` that hold its Ending, and their reader.
std::string EndingColumns();
Ending EndingAt(const Cursor& row, int first_column);
Ending ReadEnding(Connection& db, int64_t container);
void WriteEnding(Connection& db, int64_t container, const Ending& ending);

}  // namespace headroom
