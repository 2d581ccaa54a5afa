#pragma once

#include <cstdint>
#include <optional>

#include "schema/db/connection.h"
#include "schema/model/tier.h"

namespace headroom {

// The ways in which data leaves the file. Each call deletes a bounded number of rows by key range,
// in a transaction of its own, and returns false when it found nothing. Each marks the next coarser
// bucket as thinned, which is how a query knows that a tier no longer has the whole story.

inline constexpr int64_t kRowsPerStep = 8000;
inline constexpr int64_t kSlotsPerStep = 400;

// The time of a tier's oldest tick or bucket.
std::optional<int64_t> OldestMs(Connection& db, Tier tier);

// Deletes a tick's samples and lists of processes, within the caller's transaction, and returns how
// many it had. The tick itself stays.
int64_t DeleteRowsOfTick(Connection& db, int64_t tick, int64_t unix_ms);

// Takes only ticks that are rolled up, and never the last one written.
// A pack goes with the last of its ticks.
bool ExpireTicks(Connection& db, const Window& times, int64_t before_tick = INT64_MAX);
// Only buckets that the finer tier has left.
bool ExpireBuckets(Connection& db, Tier tier, int64_t cutoff_ms);
// Those of days that ended by the cutoff, or that have lost hours; the daily ones remain.
bool ExpireHourlyHistograms(Connection& db, int64_t cutoff_ms);
// Containers, limits and events from before the oldest day that is left.
bool ExpireOrphans(Connection& db);
// The containers that ended first, with their rollups. For when one day alone is too large.
bool EvictEndedContainers(Connection& db);

}  // namespace headroom
