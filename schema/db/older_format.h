#pragma once

#include "schema/db/connection.h"

namespace headroom {

// Lets a read-only connection use today's SQL on an older file. Each table that lacks something
// that it has in `current` is hidden behind a temporary view of the same name, in which a missing
// column has its default and a missing table is empty. The file is not changed.
void PresentAsCurrent(Connection& db, Connection& current);
// Undoes that, for work on the file as it is.
void PresentAsStored(Connection& db);

}  // namespace headroom
