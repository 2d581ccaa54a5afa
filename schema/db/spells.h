#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "schema/db/connection.h"
#include "schema/model/limits.h"

namespace headroom {

// The rows of unchanged limits or capacity that samples and rollups refer to by number.

void InsertLimits(Connection& db, int64_t container, int64_t spell, int64_t from_ms,
                  const Limits& limits);
Limits ReadLimits(Connection& db, int64_t container, int64_t spell);
// For callers that select many spells: the columns of `_container_spell AS l`, and their reader.
std::string_view LimitsColumns();
Limits LimitsAt(const Cursor& row, int first_column);

void InsertCapacity(Connection& db, int64_t node, int64_t spell, int64_t from_ms,
                    const Capacity& capacity);
Capacity ReadCapacity(Connection& db, int64_t node, int64_t spell);

std::optional<int64_t> LatestSpell(Connection& db, Subject subject, int64_t member);

// Remembers each spell that it reads, so keep it for one query or one rollup only.
class Yardsticks {
 public:
  explicit Yardsticks(Connection& db) : db_(db) {}
  const Yardstick& Of(Subject subject, int64_t member, int64_t spell);

 private:
  Connection& db_;
  std::array<std::map<std::pair<int64_t, int64_t>, Yardstick>, kSubjects.size()> known_;
};

}  // namespace headroom
