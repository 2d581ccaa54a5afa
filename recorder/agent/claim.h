#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/agent/tick.h"
#include "schema/db/connection.h"

namespace headroom {

// Whose an agent's container is and how far it has been recorded. Through it, several agents on one
// tree, by whichever way their ticks come, make one container that covers no moment twice.
struct AgentClaim {
  std::string user;
  std::string parent_id;
  std::optional<int64_t> heard_ms;  // The time of its newest sample.
  bool has_exit_code = false;

  // Takes out of the tick what is recorded already, and notes the rest. Returns whether anything is
  // left. Throws Error if the container is another user's.
  bool Admit(AgentTick& tick, const std::string& sender);
};

// Nothing if the file has no such container.
std::optional<AgentClaim> ReadAgentClaim(Connection& db, const std::string& container_id);

}  // namespace headroom
