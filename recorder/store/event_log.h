#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "schema/db/connection.h"
#include "schema/model/batch.h"

namespace headroom {

// The tick that is being written, within its transaction.
struct TickRow {
  int64_t id = 0;
  int64_t unix_ms = 0;
  int64_t node = 0;
};

void InsertEvent(Connection& db, const TickRow& tick, std::optional<int64_t> container,
                 std::string_view kind, const std::vector<Field>& detail);
void InsertEvent(Connection& db, const TickRow& tick, std::optional<int64_t> container,
                 const Event& event);

}  // namespace headroom
