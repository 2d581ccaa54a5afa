#include "recorder/os/waiting.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace headroom {

bool SleepFor(int64_t duration_ms, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::milliseconds(duration_ms),
                                         [] { return false; });
  return !stop.stop_requested();
}

Deadline::Deadline(int64_t timeout_ms)
    : timer_([this, timeout_ms](const std::stop_token& stop) {
        if (SleepFor(timeout_ms, stop)) too_late_.request_stop();
      }) {}

}  // namespace headroom
