#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/ingest/options.h"
#include "recorder/ingest/staging.h"
#include "schema/db/connection.h"
#include "schema/model/spans.h"

namespace headroom {

// What must be known of a staged container before its first row is written.
struct PrescannedSeries {
  std::optional<int64_t> first_ms;  // Of its rows that are to be written.
  int64_t usual_interval_ms = 0;
  int64_t held_to_ms = -1;    // Rows up to this time are not written.
  Spans held_at_other_times;  // Nor are new rows in these.
};

// Goes through the rows once, by series. It counts those that the file already has, and unloads
// each container that gets a row earlier than its latest.
std::vector<PrescannedSeries> PrescanStaged(Connection& db, Staging& staging,
                                            const ImportProgress& progress, ImportResult& result);

}  // namespace headroom
