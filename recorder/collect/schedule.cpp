#include "recorder/collect/schedule.h"

#include <utility>

namespace headroom {

bool Schedule::ShouldTick(int64_t now_us) {
  if (now_us < due_us_) return false;
  const int64_t missed = (now_us - due_us_ + (interval_us_ / 2)) / interval_us_;
  skipped_ += missed;
  due_us_ += missed * interval_us_;
  return now_us >= due_us_;
}

int64_t Schedule::Advance() {
  due_us_ += interval_us_;
  return std::exchange(skipped_, 0);
}

}  // namespace headroom
