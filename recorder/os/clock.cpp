#include "recorder/os/clock.h"

#include <ctime>

namespace headroom {
namespace {

int64_t ReadClockUs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * 1'000'000) + (time.tv_nsec / 1000);
}

class KernelClock : public Clock {
 public:
  [[nodiscard]] Instant Now() const override {
    return {ReadClockUs(CLOCK_REALTIME) / 1000, MonotonicUs() / 1000,
            ReadClockUs(CLOCK_BOOTTIME) / 1000};
  }
  [[nodiscard]] int64_t MonotonicUs() const override { return ReadClockUs(CLOCK_MONOTONIC); }
};

}  // namespace

const Clock& SystemClock() {
  static const KernelClock clock;
  return clock;
}

}  // namespace headroom
