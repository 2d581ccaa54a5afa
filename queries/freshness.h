#pragma once

#include <cstdint>
#include <optional>

#include "queries/fleet.h"

namespace headroom {

struct RecorderTick {
  int64_t unix_ms = 0;
  int64_t interval_ms = 0;
};
// The latest up to a tick's id. Nothing in a file that only `run`, `watch` or `import` have
// written.
std::optional<RecorderTick> LastRecorderTick(Connection& db, int64_t up_to_tick = INT64_MAX);

// How long a running recorder can go without a sample.
constexpr int64_t StaleAfterMs(int64_t interval_ms) { return (3 * interval_ms) + (2 * kSecondMs); }

// Of the recorder's samples where there is one, since a `run` goes on when that has stopped.
struct Freshness {
  int64_t sampled_ms = 0;
  int64_t stale_after_ms = 0;
  bool stale = false;
};
Freshness FreshnessOf(Recording& recording, int64_t now_ms);

// Leaves out the stale files, unless all are, so that they do not hold an answer back in time.
void PassOverStale(Fleet& fleet, int64_t now_ms);

}  // namespace headroom
