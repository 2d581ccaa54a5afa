#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "schema/model/metric.h"
#include "schema/model/row_id.h"
#include "schema/model/tier.h"

namespace headroom {

// "container" or "node".
std::string_view SubjectName(Subject subject);
// "raw", "5m", "1h" or "1d".
std::string_view TierName(Tier tier);
// The table of samples, or of a tier's rollups.
std::string SeriesTable(Subject subject, Tier tier);
std::string ChunkTable(Subject subject);
std::string HistogramTable(Subject subject, Tier tier);
// "?, ?, ?"
std::string Placeholders(size_t count);

}  // namespace headroom
