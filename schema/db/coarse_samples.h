#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "schema/db/sample_row.h"
#include "schema/model/summary.h"

namespace headroom {

// Imported rows that are five minutes or more apart are their own five-minute rollups. A bucket in
// which no container has two samples gets no rollup rows of containers. Its `sample_slot`
// tells where the samples are:
//
//   NULL      an ordinary bucket, with rollup rows.
//   0         under the bucket's ticks, like any other samples.
//   below 0   under this slot of the same table. They are copied there before the first of their
//             ticks is packed or expires, so that `samples_5m` keeps what `samples` loses.
//
// Each call that writes is within the caller's transaction.

// Selects the `slot` and the bucket's `unix_ms` of such samples, for the buckets in (?1, ?2].
inline constexpr std::string_view kCoarseSlotsSql =
    "SELECT iif(b.sample_slot = 0, t.id, b.sample_slot) AS slot, b.unix_ms AS unix_ms"
    " FROM _bucket b LEFT JOIN _tick t"
    " ON t.unix_ms > iif(b.sample_slot = 0, b.unix_ms - 300000, NULL) AND t.unix_ms <= b.unix_ms"
    " WHERE b.span_ms = 300000 AND b.unix_ms > ?1 AND b.unix_ms <= ?2 AND slot IS NOT NULL";
std::optional<int64_t> SampleSlotOf(Connection& db, int64_t bucket);
// Empty for an ordinary bucket.
std::vector<int64_t> CoarseSlotsOf(Connection& db, int64_t bucket);

// Makes `summary` the rollup of this sample alone, without the relative metrics.
void SummarizeAlone(SampleRow& row, Summary& summary);

// Whether the bucket has no rollup rows of containers and has lost no samples.
bool MayHoldCoarseSamples(Connection& db, int64_t bucket);
void MarkCoarse(Connection& db, int64_t bucket);
// Call it before the rows of a tick at this time are removed.
void KeepCoarseSamples(Connection& db, int64_t unix_ms);
// Gives the bucket ordinary rollup rows of all of its samples, so that more can be added to them.
void RollUpCoarseSamples(Connection& db, int64_t bucket);

}  // namespace headroom
