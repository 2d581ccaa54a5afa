#include "recorder/collect/node_series.h"

#include <algorithm>
#include <initializer_list>

namespace headroom {
namespace {

std::optional<double> FirstKnown(std::initializer_list<std::optional<double>> choices) {
  const auto* known = std::ranges::find_if(choices, [](auto choice) { return choice.has_value(); });
  return known == choices.end() ? std::nullopt : *known;
}

}  // namespace

Sample NodeSeries::Take(const Tick& tick, const NodeReading& reading) {
  if (!std::exchange(started_, true)) interval_.StartAt(tick.previous_us);
  Sample sample{interval_.ElapsedMs(tick.time.monotonic_ms * 1000, tick.nominal_ms), {}};
  using enum Metric;
  Amounts& amounts = sample.amounts;
  amounts.Set(kCpu, busy_.Gain(reading.busy_us));
  amounts.Set(kCpuSystem, system_.Gain(reading.system_us));
  amounts.Set(kCpuSteal, steal_.Gain(reading.steal_us));
  const NodeMemory& memory = reading.memory;
  amounts.Set(kMemory, memory.used_bytes);
  amounts.Set(kSwap, memory.swap_used_bytes);
  if (memory.used_bytes && memory.swap_used_bytes) {
    amounts.Set(kVmem, static_cast<double>(*memory.used_bytes + *memory.swap_used_bytes));
  }
  // On a starved machine the files are read well after the clock, and not equally late each time.
  const int64_t most_stall_us = sample.interval_ms * 1000;
  amounts.Set(kCpuPressure, cpu_stall_.Gain(reading.cpu_stall_us, most_stall_us));
  amounts.Set(kMemoryPressure, memory_stall_.Gain(reading.memory_stall_us, most_stall_us));
  amounts.Set(kIoPressure, io_stall_.Gain(reading.io_stall_us, most_stall_us));
  amounts.Set(kOomKills, oom_kills_.GainSinceKnown(reading.oom_kills));
  const TrafficGain disk = disks_.Gain(reading.disks);
  amounts.Set(kDiskRead, disk.in_bytes);
  amounts.Set(kDiskWrite, disk.out_bytes);
  const TrafficGain network = network_.Gain(reading.network);
  amounts.Set(kNetRx, network.in_bytes);
  amounts.Set(kNetTx, network.out_bytes);
  return sample;
}

Capacity CapacityOf(const NodeReading& reading, const NodeGrant& given, const NodeGrant& scheduled,
                    const Capacity& before) {
  const auto memory_bytes = FirstKnown({reading.memory.total_bytes, before.total_memory_bytes});
  const auto cpus = FirstKnown({reading.cpus, before.total_cpu_cores});
  return {memory_bytes,
          cpus,
          FirstKnown({given.memory_bytes, scheduled.memory_bytes, memory_bytes}),
          FirstKnown({given.vcores, scheduled.vcores, cpus}),
          given.partition.empty() ? scheduled.partition : given.partition,
          scheduled.vcore_is_core};
}

}  // namespace headroom
