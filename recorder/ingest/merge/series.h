#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>

#include "schema/db/connection.h"
#include "schema/model/overlap.h"

namespace headroom {

// A container or node of a file that is being merged into another.
struct MergedSeries {
  int64_t row = 0;  // In the destination.
  bool is_new = false;
  std::map<int64_t, int64_t> versions;  // The destination's number for each of the source's.
  Claim claim;                          // What the destination has already is a duplicate.

  [[nodiscard]] int64_t VersionFor(int64_t source_version) const;
};
// By subject, and then by the source's row.
using MergedSeriesMap = std::array<std::map<int64_t, MergedSeries>, kSubjects.size()>;

// Gives the destination the source's nodes and containers, with their limits, coverage and events.
// `just_merged` are the destination's rows of the runs that better files of this import have.
MergedSeriesMap MergeSeries(Connection& source, Connection& db,
                            const std::set<int64_t>& just_merged);

}  // namespace headroom
