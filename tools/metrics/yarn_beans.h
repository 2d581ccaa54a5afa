#pragma once

#include <cstdint>

#include "queries/read/fleet.h"
#include "schema/model/json.h"

namespace headroom {

// A list of the NodeManager's, its containers' and the queues' beans, with Hadoop's names, units
// and rounding. An attribute that is not known is left out, where Hadoop would give 0.
Json YarnBeans(Fleet& fleet, int64_t now_ms);

}  // namespace headroom
