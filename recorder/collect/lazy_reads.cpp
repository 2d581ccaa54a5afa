#include "recorder/collect/lazy_reads.h"

namespace headroom {

void RefreshSchedule::StartTick(const Tick& tick) {
  interval_ms_ = tick.nominal_ms;
  const int64_t now_ms = tick.time.monotonic_ms;
  first_ms_ = first_ms_.value_or(now_ms);
  previous_place_ = place_;
  place_ = (now_ms - *first_ms_ + (interval_ms_ / 2)) / interval_ms_;
}

bool RefreshSchedule::IsTurn(int64_t serial, int64_t period_ms) const {
  const int64_t period_ticks = period_ms / interval_ms_;
  return period_ticks <= 1 ||
         (place_ + serial) / period_ticks != (previous_place_ + serial) / period_ticks;
}

}  // namespace headroom
