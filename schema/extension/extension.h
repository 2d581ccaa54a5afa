#pragma once

#include <cstdint>
#include <set>

struct sqlite3;

namespace headroom {

// What `headroom sql` and the loadable extension add to SQLite. Each throws std::runtime_error.

// weighted_percentile(value, weight, percent)
void AddWeightedPercentile(sqlite3* db);

// The temporary view all_samples, made from the file's own view `samples`. Queries pass over a
// damaged chunk and add its id to `damaged_chunks`, which must outlive them. If that is null, they
// warn in SQLite's log.
void AddAllSamples(sqlite3* db, std::set<int64_t>* damaged_chunks);

}  // namespace headroom
