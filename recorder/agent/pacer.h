#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/agent/tick.h"

namespace headroom {

// Keeps an agent's rates possible. /proc counts CPU time in steps of 10 ms for each process, and
// the remainders all arrive at the exit, perhaps a moment after a tick. So each tick is held
// briefly, for a last one to join, and CPU time that cannot fit in a sample waits for the next.
class AgentPacer {
 public:
  explicit AgentPacer(double machine_cpus) : machine_cpus_(machine_cpus) {}

  // Each returns the ticks that are now final, oldest first.
  std::vector<AgentTick> Add(AgentTick tick, int64_t now_us);
  std::vector<AgentTick> Release(int64_t now_us);

  // When Release will next have something.
  [[nodiscard]] int64_t due_us() const { return held_ ? release_us_ : INT64_MAX; }

 private:
  void Fit(Sample& sample, bool is_last);

  double machine_cpus_;
  std::optional<AgentTick> held_;
  int64_t release_us_ = 0;
  int64_t previous_ms_ = 0;
  Amounts carried_;
};

}  // namespace headroom
