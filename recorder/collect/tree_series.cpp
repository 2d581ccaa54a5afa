#include "recorder/collect/tree_series.h"

#include <algorithm>
#include <utility>

namespace headroom {

TreeSeries::TreeSeries(const Directory& proc, TreeOptions options, int64_t since_us)
    : tree_(proc, std::move(options)) {
  interval_.StartAt(since_us);
}

TreeSeries::Taken TreeSeries::Take(const ProcessTable& table, const Instant& now,
                                   int64_t nominal_ms, const Limits& limits,
                                   const ReapedUse& reaped) {
  const TreeUse use = tree_.Scan(table, reaped);
  Taken taken{.sample = {interval_.ElapsedMs(now.monotonic_ms * 1000, nominal_ms), {}},
              .crossings = rule_.Judge(use.memory, use.vmem, limits, now),
              .is_alive = use.tasks > 0};
  using enum Metric;
  Amounts& amounts = taken.sample.amounts;
  amounts.Set(kCpu, use.cpu_us);
  amounts.Set(kCpuSystem, use.system_us);
  amounts.Set(kDiskRead, use.read_bytes);
  amounts.Set(kDiskWrite, use.write_bytes);
  // The kernel keeps a mark for each process but none for their sum, which a sample may exceed.
  peak_bytes_ = std::max({peak_bytes_, use.peak_bytes, use.memory.total_bytes});
  if (peak_bytes_ > 0) amounts.Set(kMemoryPeak, peak_bytes_);
  if (!taken.is_alive) return taken;
  amounts.Set(kMemory, use.memory.total_bytes);
  amounts.Set(kVmem, use.vmem.total_bytes);
  amounts.Set(kPids, use.tasks);
  const int64_t minute = now.boot_ms / kProcessListPeriodMs;
  lister_.Note(taken.sample, limits, std::exchange(minute_, minute) != minute, now.boot_ms);
  if (lister_.is_due()) taken.processes = lister_.List(use.processes, 0, now.boot_ms);
  return taken;
}

}  // namespace headroom
