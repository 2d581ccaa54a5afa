#pragma once

#include <cstdint>
#include <optional>

#include "queries/read/fleet.h"

namespace headroom {

// How far one node may lag behind another, since their files are copied at different times.
inline constexpr int64_t kUsualLagMs = kMinuteMs;

// The latest time that every live node has reached. A node is live unless its next sample is more
// than about `lag_ms` overdue beside the others, or a wrong clock puts it ahead of them. Notes the
// rest in the fleet's omissions.
int64_t FindPresentMs(Fleet& fleet, int64_t now_ms, int64_t lag_ms = kUsualLagMs);

struct WindowRequest {
  std::optional<int64_t> since_ms;
  std::optional<int64_t> until_ms;  // The present when absent.
  int64_t length_ms = 0;            // Counts only without `since_ms`.
};
Window ResolveWindow(Fleet& fleet, const WindowRequest& request, int64_t now_ms);

// How long a running recorder can go without a sample.
constexpr int64_t StaleAfterMs(int64_t interval_ms) { return (3 * interval_ms) + kTickDelayMs; }

// Of the recorder's samples where there is one, since a `run` goes on when that has stopped.
struct Freshness {
  int64_t sampled_ms = 0;
  int64_t stale_after_ms = 0;
  bool stale = false;
};
Freshness FreshnessOf(const FileReader& file, int64_t now_ms);

}  // namespace headroom
