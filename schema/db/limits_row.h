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

void InsertLimits(Connection& db, int64_t container, int64_t version, int64_t from_ms,
                  const Limits& limits);
Limits ReadLimits(Connection& db, int64_t container, int64_t version);
// For callers that select many limits versions: the columns of `_container_spell AS l`, and their
// reader.
std::string_view LimitsColumns();
Limits LimitsAt(const Cursor& row, int first_column);

void InsertCapacity(Connection& db, int64_t node, int64_t version, int64_t from_ms,
                    const Capacity& capacity);
Capacity ReadCapacity(Connection& db, int64_t node, int64_t version);

std::optional<int64_t> LatestVersion(Connection& db, Subject subject, int64_t series_id);

// Remembers each limits version that it reads, so keep it for one query or one rollup only.
class DenominatorCache {
 public:
  explicit DenominatorCache(Connection& db) : db_(db) {}
  const Denominators& Of(Subject subject, int64_t series_id, int64_t version);

 private:
  Connection& db_;
  std::array<std::map<std::pair<int64_t, int64_t>, Denominators>, kSubjects.size()> known_;
};

}  // namespace headroom
