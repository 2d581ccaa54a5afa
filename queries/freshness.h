#pragma once

#include <cstdint>

#include "queries/fleet.h"

namespace headroom {

struct Freshness {
  int64_t age_ms = 0;  // Of the newest sample.
  bool stale = false;  // Three intervals and two seconds have passed without a sample.
};
Freshness FreshnessOf(Recording& recording, int64_t now_ms);

}  // namespace headroom
