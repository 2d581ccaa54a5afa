#pragma once

#include <csignal>
#include <cstdint>
#include <initializer_list>
#include <optional>

namespace headroom {

// Blocks signals so that they can be awaited. Make it before any thread, since threads inherit the
// mask. They stay blocked afterwards: a second SIGTERM must not cut the last flush short.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers);

  // The next signal, or nothing after the timeout.
  [[nodiscard]] std::optional<siginfo_t> Wait(int64_t timeout_us) const;

 private:
  sigset_t awaited_{};
};

}  // namespace headroom
