#pragma once

#include "recorder/ingest/staged_row.h"
#include "schema/model/identity.h"

namespace headroom {

// What headroom's own series, scraped or pushed, say beyond cAdvisor's.

bool IsOwnSeries(const Labels& labels);
Identity IdentityOfOwnSeries(const Labels& labels);
// `row` has the container's own limits, as cAdvisor gives them, and gets those in effect.
void SettleOwnLimits(const StagedRow& in_effect, const Identity& identity, StagedRow& row);

}  // namespace headroom
