#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "schema/db/connection.h"
#include "schema/model/overlap.h"
#include "schema/model/retention_policy.h"

namespace headroom {

// The few facts about a file as a whole.

bool IsImported(Connection& db);

// In a recording the newest sample is the last one written, so that a tick with a wrong clock does
// not stay the newest. Several `run` and `watch` may write a little out of order.
inline constexpr std::string_view kNewestSql =
    "SELECT iif(kind = 'imported', (SELECT max(unix_ms) FROM _tick),"
    " (SELECT iif(t.monotonic_ms IS NOT NULL, t.unix_ms, (SELECT max(+unix_ms) FROM _tick"
    " WHERE id > t.id - 200 AND +unix_ms <= t.unix_ms + 45000))"
    " FROM _tick t ORDER BY t.id DESC LIMIT 1)) AS unix_ms FROM _file_state";
// Nothing in a file without samples.
std::optional<int64_t> NewestMs(Connection& db);

struct RecorderTick {
  int64_t unix_ms = 0;
  int64_t interval_ms = 0;
};
// The latest up to a tick's id. Nothing in a file that only `run`, `watch` or `import` wrote.
std::optional<RecorderTick> LastRecorderTick(Connection& db, int64_t up_to_tick = INT64_MAX);

FileRank RankOf(Connection& db);
// The rollups hold exactly the ticks up to this id.
int64_t RolledTick(Connection& db);

// The latest recorder's policy, or the default.
RetentionPolicy ReadPolicy(Connection& db);
void WritePolicy(Connection& db, const RetentionPolicy& policy);

}  // namespace headroom
