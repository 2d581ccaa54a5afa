#pragma once

#include <cstdint>

namespace headroom {

// A fixed grid of ticks on the monotonic clock. It does not drift by the cost of a tick, and after
// a stall it passes over what was missed rather than catching up in a burst.
class Schedule {
 public:
  Schedule(int64_t first_tick_us, int64_t interval_us)
      : due_us_(first_tick_us), interval_us_(interval_us) {}

  [[nodiscard]] int64_t due_us() const { return due_us_; }
  // Whether to take the tick now. If it is over half an interval late, it is skipped instead, since
  // the sample after it would be too short to mean much.
  bool ShouldTick(int64_t now_us);
  // Moves on after a tick, and returns how many were skipped before it.
  int64_t Advance();

 private:
  int64_t due_us_;
  int64_t interval_us_;
  int64_t skipped_ = 0;
};

}  // namespace headroom
