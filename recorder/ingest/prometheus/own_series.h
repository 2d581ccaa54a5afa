#pragma once

#include "recorder/ingest/staged_row.h"
#include "schema/model/identity.h"

namespace headroom {

// What headroom's own series, scraped or pushed, say beyond cAdvisor's.

bool IsOwnSeries(const Labels& labels);
Identity IdentityOfOwnSeries(const Labels& labels);
// Counters outlive a run: a push sends their zero before its first sample and its kills after the
// last, and an engine repeats scraped ones for minutes. Its gauges end with it.
bool IsOwnSample(const StagedRow& use, bool run_had_memory);
// `row` has the container's own limits, as cAdvisor gives them, and gets those in effect.
void SettleOwnLimits(std::optional<double> memory_limit_bytes,
                     std::optional<double> cpu_limit_cores, const Identity& identity,
                     StagedRow& row);

}  // namespace headroom
