#pragma once

#include <cstdint>
#include <stop_token>
#include <thread>

namespace headroom {

// False if it was asked to stop first.
bool SleepFor(int64_t duration_ms, const std::stop_token& stop);

// Asks its token to stop once the time is up.
class Deadline {
 public:
  explicit Deadline(int64_t timeout_ms);

  [[nodiscard]] std::stop_token token() const { return too_late_.get_token(); }

 private:
  std::stop_source too_late_;
  std::jthread timer_;
};

}  // namespace headroom
