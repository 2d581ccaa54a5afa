#pragma once

#include <cstdint>

#include "schema/db/connection.h"

namespace headroom {

// Gives a node of `db` the reservations of the same node in `source`. Call it before the two
// files' coverage is joined, which tells which of them is the later.
void MergeReservations(Connection& source, Connection& db, int64_t source_node, int64_t node);

}  // namespace headroom
