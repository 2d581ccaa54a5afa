#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "recorder/store/store.h"

namespace headroom {

inline constexpr int kSimulatedContainers = 100;

// What a container does in one interval. A sample's other figures are made up from these.
struct Activity {
  double cores = 0;
  double memory_bytes = 0;
  double peak_bytes = 0;
  double read_bytes_per_s = 0;
  double write_bytes_per_s = 0;
  double rx_bytes_per_s = 0;
  double tx_bytes_per_s = 0;
};
using ActivityAt = std::function<Activity(int container, int64_t unix_ms, int64_t interval_ms)>;

// From 0 to 1, and always the same for the same arguments.
double Noise(int container, int64_t unix_ms, int purpose);
// With every metric that a cgroup has.
Sample SimulatedSample(const ActivityAt& activity_at, int container, int64_t unix_ms,
                       int64_t interval_ms);
std::string SimulatedName(int container);

// Writes such containers through the real store, as a recorder would.
class Simulation {
 public:
  // It goes on from the file's newest sample, if there is one.
  Simulation(const std::string& file, int64_t start_ms, ActivityAt activity_at,
             int containers = kSimulatedContainers);

  void RunUntil(int64_t end_ms, int64_t interval_ms, int64_t ticks_between_upkeep);

  int64_t longest_step_us = 0;
  int64_t longest_step_cpu_us = 0;

 private:
  void Maintain();

  Store store_;
  ActivityAt activity_at_;
  Batch batch_;
  int64_t ticks_ = 0;
};

}  // namespace headroom
