#include "recorder/os/clock.h"

#include <cerrno>
#include <ctime>
#include <system_error>

#include "schema/model/error.h"

namespace headroom {
namespace {

int64_t ReadClockUs(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot read the clock");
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

int64_t ThreadCpuUs() {
  timespec time{};
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) != 0) throw Error("cannot read the CPU clock");
  return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

}  // namespace headroom
