#include "recorder/agent/claim.h"

#include <fmt/core.h>

#include "schema/db/json_columns.h"

namespace headroom {

bool AgentClaim::Admit(AgentTick& tick, const std::string& sender) {
  if (sender != user) {
    throw Error(fmt::format("pid {} is recorded already, for another user", tick.pid));
  }
  if (has_exit_code) return false;
  // Whoever gave the newest sample goes on, even when the clock is set back.
  const bool goes_on = !heard_ms || *heard_ms == tick.previous_ms;
  const int64_t from_ms = tick.unix_ms - (tick.sample ? tick.sample->interval_ms : 0);
  if (!goes_on && from_ms < heard_ms) {
    tick.sample.reset();
    tick.crossings.clear();
  }
  if (tick.sample) heard_ms = tick.unix_ms;
  has_exit_code = tick.ended && tick.exit_code && heard_ms;
  return tick.sample || (tick.ended && heard_ms);
}

std::optional<AgentClaim> ReadAgentClaim(Connection& db, const std::string& container_id) {
  Cursor row = db.Query(
      "SELECT labels, parent_id, heard_ms, exit_code IS NOT NULL FROM _container"
      " WHERE container_id = ?",
      container_id);
  if (!row.Next()) return std::nullopt;
  const std::optional<int64_t> heard_ms = row.MaybeInt(2);
  // One that no agent has been heard for is the recorder's, and so no user's.
  return AgentClaim{heard_ms ? LabelsFromJson(row.Bytes(0))["user"] : "", row.Text(1), heard_ms,
                    row.Int(3) != 0};
}

}  // namespace headroom
