#pragma once

#include "recorder/os/clock.h"
#include "schema/model/time.h"

namespace headroom {

inline constexpr int64_t kTestEpochMs = 1'772'323'200'000;  // 2026-03-01T00:00:00Z

struct ManualClock : Clock {
  Instant now{kTestEpochMs, kHourMs, kHourMs};

  void Advance(int64_t elapsed_ms) {
    now = {now.unix_ms + elapsed_ms, now.monotonic_ms + elapsed_ms, now.boot_ms + elapsed_ms};
  }
  [[nodiscard]] Instant Now() const override { return now; }
  [[nodiscard]] int64_t MonotonicUs() const override { return now.monotonic_ms * 1000; }
};

}  // namespace headroom
