#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "schema/db/connection.h"
#include "schema/db/layout.h"

namespace headroom {

// Visits the wanted rows of one tick, bucket or pack, each with its place in `wanted`. If that is
// empty, it visits all. `sql` takes the first and the last row id, and its first column is the id.
// It reads on through a few unwanted rows, and seeks past more, so it is fast both for all of a
// slot's rows and for a few of thousands.
template <typename Visit>
void VisitSlot(Connection& db, const std::string& sql, int64_t slot,
               std::span<const int64_t> wanted, const Visit& visit) {
  if (wanted.empty()) {
    for (Cursor rows = db.Query(sql, RowId(slot, 0), RowId(slot, kLastSeriesId)); rows.Next();)
      visit(0, rows);
    return;
  }
  constexpr int kRowsThatCostASeek = 3;
  for (auto next = wanted.begin(); next != wanted.end();) {
    Cursor rows = db.Query(sql, RowId(slot, *next), RowId(slot, wanted.back()));
    for (int unwanted = 0; unwanted < kRowsThatCostASeek && next != wanted.end(); ++unwanted) {
      if (!rows.Next()) return;
      const int64_t series_id = SeriesIdOf(rows.Int(0));
      if (*next < series_id) next = std::lower_bound(next, wanted.end(), series_id);
      if (next == wanted.end() || *next != series_id) continue;
      visit(static_cast<size_t>(next++ - wanted.begin()), rows);
      unwanted = -1;
    }
  }
}

}  // namespace headroom
