#pragma once

#include <string>

#include "queries/read/selection.h"
#include "schema/model/json.h"

namespace headroom {

// How every answer tells the end of a run.

// For a table's cell: "OOM-killed (a guess)", "evicted" or "exited 3".
std::string BriefEnding(const Ending& ending);
// All that is known, with the scheduler's words. Empty if nothing is.
std::string DescribeEnding(const Ending& ending);
std::string DescribeEndingOrItsLack(const Ending& ending);
// Adds the keys from `end_reason` to `pause`.
void AddEndingJson(Json& row, const Container& container, bool has_ended);

}  // namespace headroom
