#pragma once

#include <cstdint>
#include <optional>

#include "recorder/collect/tick.h"
#include "schema/model/time.h"

namespace headroom {

// What lets a tick leave files unread. docs/recording.md states these bounds.

// The longest that any file or listing goes unread.
inline constexpr int64_t kLongestUnreadMs = kMinuteMs;
// Shorter for what can move with no other sign: traffic, and the memory.stat of one that runs.
inline constexpr int64_t kShortTurnMs = 5 * kSecondMs;

// Says whose turn it is to be read regardless. The turns are spread evenly over the ticks.
class RefreshSchedule {
 public:
  explicit RefreshSchedule(bool lazy) : lazy_(lazy) {}

  void StartTick(const Tick& tick);
  // True at least once a period. A turn that falls on a skipped tick passes to the next.
  [[nodiscard]] bool IsTurn(int64_t serial, int64_t period_ms) const;
  // The same, but without lazy reads it is everyone's turn at every tick.
  [[nodiscard]] bool IsDue(int64_t serial, int64_t period_ms) const {
    return !lazy_ || IsTurn(serial, period_ms);
  }
  [[nodiscard]] bool lazy() const { return lazy_; }

 private:
  bool lazy_;
  int64_t interval_ms_ = 1;
  std::optional<int64_t> first_ms_;
  // Places on the grid of ticks, which count the skipped ones too.
  int64_t place_ = 0;
  int64_t previous_place_ = 0;
};

// Whether readings have been the same for so long that nothing is still on its way. The kernel
// sums up memory.stat every two seconds, and counts up to two quota periods after the last use.
class IdleDetector {
 public:
  void Note(bool changed, int64_t monotonic_ms) {
    constexpr int64_t kAfterglowMs = 3 * kSecondMs;
    if (changed || !changed_at_ms_) changed_at_ms_ = monotonic_ms;
    is_still_ = monotonic_ms - changed_at_ms_.value_or(0) >= kAfterglowMs;
  }
  [[nodiscard]] bool is_still() const { return is_still_; }

 private:
  std::optional<int64_t> changed_at_ms_;
  bool is_still_ = false;
};

}  // namespace headroom
