#pragma once

#include "schema/db/connection.h"

namespace headroom {

// The columns that the metric table implies. A new metric needs no migration, since a writer adds
// those that its file lacks.

bool HasAllMetricColumns(Connection& db);
void AddMissingMetricColumns(Connection& db);

}  // namespace headroom
