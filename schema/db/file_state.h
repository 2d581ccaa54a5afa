#pragma once

#include <cstdint>
#include <optional>

#include "schema/db/connection.h"
#include "schema/model/retention_policy.h"

namespace headroom {

// The few facts about a file as a whole.

bool IsImported(Connection& db);
// The time of the newest sample; nothing in a file without any.
std::optional<int64_t> NewestMs(Connection& db);
// The rollups hold exactly the ticks up to this id.
int64_t RolledTick(Connection& db);

// The latest recorder's policy, or the default.
RetentionPolicy ReadPolicy(Connection& db);
void WritePolicy(Connection& db, const RetentionPolicy& policy);

}  // namespace headroom
