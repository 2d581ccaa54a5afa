#include "tools/bench/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "recorder/os/clock.h"
#include "schema/db/file_state.h"

namespace headroom {

double Noise(int container, int64_t unix_ms, int purpose) {
  uint64_t bits = (static_cast<uint64_t>(unix_ms) << 16) + (container << 8) + purpose;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

Sample SimulatedSample(const ActivityAt& activity_at, int container, int64_t unix_ms,
                       int64_t interval_ms) {
  using enum Metric;
  const auto [cores, bytes, peak_bytes, read, written, received, sent] =
      activity_at(container, unix_ms, interval_ms);
  const double seconds = ToSeconds(interval_ms);
  int purpose = 0;
  const auto jitter = [&] { return 0.5 + Noise(container, unix_ms, ++purpose); };
  const auto pages = [](double amount) { return std::round(amount / 4096) * 4096; };
  const double periods = std::round(seconds * 10 * std::min(1.0, jitter()));
  Sample sample{interval_ms, {}};
  for (const auto& [metric, amount] : std::initializer_list<std::pair<Metric, double>>{
           {kCpu, cores * seconds * 1e6},
           {kCpuSystem, cores * seconds * 2e5 * jitter()},
           {kCpuPeriods, periods},
           {kCpuThrottledPeriods, cores > 1 ? periods * jitter() / 10 : 0},
           {kMemory, pages(bytes)},
           {kMemoryUsage, pages(bytes * 1.3)},
           {kMemoryAnon, pages(bytes * 0.8)},
           {kMemoryFile, pages(bytes * 0.5)},
           {kSwap, 0},
           {kMemoryPeak, pages(peak_bytes)},
           {kDiskRead, pages(read * seconds * jitter())},
           {kDiskWrite, pages(written * seconds * jitter())},
           {kNetRx, received * seconds * jitter()},
           {kNetTx, sent * seconds * jitter()},
           {kCpuPressure, cores * seconds * 1e4 * jitter()},
           {kMemoryPressure, 0},
           {kIoPressure, read > 0 ? 1e3 * seconds * jitter() : 0},
           {kPids, 20 * jitter()},
           {kOomKills, 0},
           {kMemoryShmem, pages(peak_bytes / 100)},
           {kMemoryKernel, pages(bytes / 50)},
           {kMemoryKernelReclaimable, pages(bytes / 80)},
           {kMajorFaults, read > 0 ? seconds * jitter() : 0},
           {kRefaults, 0},
           {kCpuThrottled, cores > 1 ? seconds * 1e4 * jitter() : 0},
           {kMemoryHighEvents, 0},
           {kForksRefused, 0}}) {
    sample.amounts.Set(metric, std::round(amount));
  }
  return sample;
}

std::string SimulatedName(int container) { return fmt::format("service-{}", container); }

Simulation::Simulation(const std::string& file, int64_t start_ms, ActivityAt activity_at,
                       int containers)
    : store_(file), activity_at_(std::move(activity_at)) {
  batch_ = {.time = {NewestMs(store_.db()).value_or(start_ms)},
            .node = "simulated",
            .capacity = {256 * kGiB, 64, 256 * kGiB, 64, ""}};
  for (int number = 0; number < containers; ++number) {
    const std::string name = SimulatedName(number);
    batch_.containers.push_back(
        {std::make_shared<Identity>(
             Identity{.container_id = StableHash(name), .name = name, .runtime = "docker"}),
         std::make_shared<Limits>(
             Limits{.memory_bytes = Limit::Own(8 * kGiB), .cpu_cores = Limit::Own(4)})});
  }
}

void Simulation::RunUntil(int64_t end_ms, int64_t interval_ms, int64_t ticks_between_upkeep) {
  while (batch_.time.unix_ms + interval_ms <= end_ms) {
    const int64_t now_ms = batch_.time.unix_ms + interval_ms;
    batch_.time = {now_ms, now_ms, now_ms};
    batch_.interval_ms = interval_ms;
    for (int number = 0; number < std::ssize(batch_.containers); ++number) {
      batch_.containers[number].sample = SimulatedSample(activity_at_, number, now_ms, interval_ms);
    }
    batch_.node_sample = SimulatedSample(activity_at_, kSimulatedContainers, now_ms, interval_ms);
    store_.Write(batch_);
    if (++ticks_ % ticks_between_upkeep == 0) Maintain();
  }
}

void Simulation::Maintain() {
  for (bool more = true; more;) {
    const int64_t began_us = SystemClock().MonotonicUs();
    const int64_t began_cpu_us = ThreadCpuUs();
    more = store_.Maintain();
    longest_step_us = std::max(longest_step_us, SystemClock().MonotonicUs() - began_us);
    longest_step_cpu_us = std::max(longest_step_cpu_us, ThreadCpuUs() - began_cpu_us);
  }
}

}  // namespace headroom
