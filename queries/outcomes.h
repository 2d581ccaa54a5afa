#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "queries/fleet.h"

namespace headroom {

// How the runs that a file still lists have ended. One with an unknown exit code is only launched.
struct Outcomes {
  int64_t launched = 0;
  int64_t completed = 0;
  int64_t failed = 0;
  int64_t killed = 0;  // By SIGKILL or SIGTERM, for lack of memory, or by YARN.
};

// By node, without systemd's units. Of two files with the same node, the fuller counts.
std::map<std::string, Outcomes> QueryOutcomes(Fleet& fleet);

// When the oldest of the containers that lived at or after a time began; at the latest, that time.
int64_t EarliestStartMs(Fleet& fleet, int64_t alive_ms);

}  // namespace headroom
