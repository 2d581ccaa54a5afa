#pragma once

#include <cstdint>
#include <map>

#include "recorder/ingest/merge/series.h"
#include "recorder/ingest/options.h"

namespace headroom {

// Copies the ticks, rollups and totals of the time that the source owns. Returns the time of the
// earliest tick that each of the destination's nodes gained.
std::map<int64_t, int64_t> MergeSamples(Connection& source, Connection& db,
                                        const MergedSeriesMap& series,
                                        const ImportProgress& progress, ImportResult& result);

}  // namespace headroom
