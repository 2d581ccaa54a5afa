#pragma once

#include <string>
#include <vector>

#include "schema/db/connection.h"

namespace headroom {

// The public views. They hold no data, so they need no migrations: a writer replaces them whenever
// they differ from its own. schema/views has their text; each {{mark}} there is filled in here,
// mostly from the table of metrics.

std::vector<std::string> ViewNames();
bool ViewsAreCurrent(Connection& db);
// Leaves alone any view that a user added.
void DropViews(Connection& db);
void CreateViews(Connection& db);
// For a reader, in front of the views that the file has. An older file then has today's columns.
void CreateTemporaryViews(Connection& db);

}  // namespace headroom
