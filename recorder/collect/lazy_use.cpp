#include "recorder/collect/lazy_use.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "recorder/sources/process_stat.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

// Starting a task takes at least this much CPU, which bounds how many a tick can have started.
constexpr double kLeastForkUs = 10;
constexpr double kMostForksInATick = 1000;
// The kernel itself charges memory, and brings memory.stat up to date, in steps of this for each
// CPU.
constexpr int64_t kChargeBatchBytes = 256 * kKiB;
// The unit of v1's system time. Beside this much work, reading memory.stat costs next to nothing.
constexpr int64_t kLightWorkUs = kClockTickMs * 1000;

}  // namespace

void LazyUse::Prepare(int64_t monotonic_ms) {
  if (std::optional<CgroupUse> reading = Read({})) Accept(std::move(*reading), monotonic_ms);
  is_as_prepared_ = true;
}

std::optional<CgroupUse> LazyUse::Read(const Wish& wish) {
  const bool may_have_kills = !has_reading_ || context_.host_gains.Get(Metric::kOomKills) > 0;
  const bool in_full = wish.in_full || may_have_kills;
  CgroupUse use = reader_.ReadSigns(in_full || context_.counts_disk_bytes || latest_.disks);
  if (use.disks) context_.disks.KeepLowestLayer(*use.disks);
  if (use.disks && use.disks->empty() && !context_.counts_disk_bytes) use.disks.reset();
  const bool has_stirred = !use.cpu_us || use.cpu_us != latest_.cpu_us ||
                           use.usage_bytes != latest_.usage_bytes || use.disks != latest_.disks;
  if (!in_full && !has_stirred &&
      (idle_detector_.is_still() || (is_as_prepared_ && --context_.second_looks_left < 0))) {
    return std::nullopt;
  }
  // No tick's gains tell of a kill between the preparation and the first tick.
  const bool has_first_stirred = has_stirred && std::exchange(is_as_prepared_, false);
  if (may_have_kills || has_first_stirred) reader_.CountChildOomKills();
  if (!in_full) CopyUnmovedCounters(wish, use);
  reader_.ReadDetails(use);
  if (in_full || wish.with_breakdown || MayBreakdownHaveMoved(use)) {
    reader_.ReadBreakdown(use);
    cpu_at_breakdown_us_ = use.cpu_us.value_or(0);
    usage_at_breakdown_bytes_ = use.usage_bytes.value_or(0);
  } else {
    reader_.CopyBreakdown(latest_, use);
  }
  return use;
}

void LazyUse::Accept(CgroupUse reading, int64_t monotonic_ms) {
  idle_detector_.Note(reading != latest_, monotonic_ms);
  latest_ = std::move(reading);
  has_reading_ = true;
}

void LazyUse::CopyUnmovedCounters(const Wish& wish, CgroupUse& use) const {
  // The host counts all that its cgroups do, so theirs stand still while its own do.
  const Amounts& host = context_.host_gains;
  if (host.Get(Metric::kCpuPressure) == 0) use.cpu_stall_us = latest_.cpu_stall_us;
  if (host.Get(Metric::kMemoryPressure) == 0) {
    use.memory_stall_us = latest_.memory_stall_us;
    use.high_events = latest_.high_events;  // Each of them is a stall.
  }
  if (host.Get(Metric::kIoPressure) == 0) use.io_stall_us = latest_.io_stall_us;
  if (host.Get(Metric::kOomKills) == 0) {
    use.oom_kills = latest_.oom_kills;
    use.limit_ooms = latest_.limit_ooms;
  }
  const double tasks_left =
      wish.pids_limit.value_or(INFINITY) - static_cast<double>(latest_.pids.value_or(0));
  const double most_forks = use.cpu_us && latest_.cpu_us
                                ? static_cast<double>(*use.cpu_us - *latest_.cpu_us) / kLeastForkUs
                                : INFINITY;
  if (tasks_left > std::min(kMostForksInATick, most_forks))
    use.forks_refused = latest_.forks_refused;
  use.kernel_bytes = latest_.kernel_bytes;
}

bool LazyUse::MayBreakdownHaveMoved(const CgroupUse& use) const {
  if (!use.cpu_us || !use.usage_bytes || !latest_.anon_bytes || !latest_.file_bytes) return true;
  // One that has stopped is read until it rests, so that it rests with exact figures.
  const bool works_lightly =
      use.cpu_us > latest_.cpu_us && *use.cpu_us - cpu_at_breakdown_us_ < kLightWorkUs;
  const bool is_level =
      std::abs(*use.usage_bytes - usage_at_breakdown_bytes_) < kChargeBatchBytes &&
      *latest_.anon_bytes <= *use.usage_bytes - *latest_.file_bytes;
  // At a full limit the usage stands still while pages are reclaimed and read again. Both stall.
  const bool is_unstalled = use.memory_stall_us && use.memory_stall_us == latest_.memory_stall_us &&
                            use.io_stall_us == latest_.io_stall_us;
  return !works_lightly || !is_level || !is_unstalled || use.disks != latest_.disks ||
         use.pids != latest_.pids;
}

Count LazyUse::ReadOomKills() {
  CgroupUse use;
  reader_.CountChildOomKills();
  reader_.ReadDetails(use);
  return use.oom_kills;
}

}  // namespace headroom
