#pragma once

#include <cstdint>

#include "recorder/os/clock.h"
#include "recorder/sources/parse.h"

namespace headroom {

// What all series share at one tick.
struct Tick {
  const Clock& clock;
  Instant time;
  int64_t nominal_ms = 0;
  // When the previous tick began, on the monotonic clock. A series' first sample reaches back to
  // it.
  int64_t previous_us = 0;
  Count machine_cpus;
  double cores_per_vcore = 1;
};

}  // namespace headroom
