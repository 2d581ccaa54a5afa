#include "recorder/store/resumption.h"

#include <fmt/core.h>

#include "schema/db/file_state.h"
#include "schema/db/limits_row.h"

namespace headroom {

Resumption ReadResumption(Connection& db) {
  Resumption resumption{.newest_sample_ms = NewestMs(db)};
  Cursor tick = db.Query(
      "SELECT t.unix_ms, n.boot_id FROM _tick t CROSS JOIN _node n ON n.id = t.node"
      " WHERE t.monotonic_ms IS NOT NULL ORDER BY t.id DESC LIMIT 1");
  if (!tick.Next()) return resumption;
  resumption.last_tick_ms = tick.Int(0);
  resumption.boot_id = tick.Text(1);
  resumption.kernel_log_sequence = db.Int("SELECT kernel_log_sequence FROM _file_state");
  for (Cursor runs = db.Query(
           fmt::format("SELECT c.container_id, c.cgroup, c.pid, {} FROM _container c CROSS JOIN"
                       " _container_spell l ON l.container = c.id AND +l.to_ms IS NULL"
                       " WHERE c.ended_ms IS NULL AND c.lease_ms IS NULL AND c.cgroup IS NOT NULL",
                       LimitsColumns()));
       runs.Next();) {
    resumption.open_runs.push_back(
        {runs.Text(0), runs.Text(1), runs.MaybeInt(2), LimitsAt(runs, 3)});
  }
  return resumption;
}

}  // namespace headroom
