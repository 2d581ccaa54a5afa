#pragma once

#include "schema/db/connection.h"

namespace headroom {

// The public views. They hold no data, so they need no migrations: a writer replaces them whenever
// they differ from its own. schema/views has their text; each {{mark}} there is filled in here,
// mostly from the table of metrics.

bool ViewsAreCurrent(Connection& db);
// Leaves alone any view that a user added.
void DropViews(Connection& db);
void CreateViews(Connection& db);

}  // namespace headroom
