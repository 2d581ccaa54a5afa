#include "recorder/os/signals.h"

#include <algorithm>

namespace headroom {

Signals::Signals(std::initializer_list<int> numbers) {
  sigemptyset(&awaited_);
  for (const int number : numbers) sigaddset(&awaited_, number);
  pthread_sigmask(SIG_BLOCK, &awaited_, nullptr);
}

std::optional<siginfo_t> Signals::Wait(int64_t timeout_us) const {
  timeout_us = std::max<int64_t>(0, timeout_us);
  const timespec timeout{timeout_us / 1'000'000, timeout_us % 1'000'000 * 1000};
  siginfo_t received{};
  return sigtimedwait(&awaited_, &received, &timeout) > 0 ? std::optional(received) : std::nullopt;
}

}  // namespace headroom
