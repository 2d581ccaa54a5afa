#include "recorder/collect/cgroup_series.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "recorder/sources/process_stat.h"

namespace headroom {
namespace {

constexpr size_t kMembersCompared = 16;
// A runtime sets a container up in steps, so its first ticks are all worth a look; later, few are.
constexpr int64_t kEagerTicks = 4;
constexpr int64_t kTicksBetweenLooks = 16;
// On a busy machine, that can take this long.
constexpr int64_t kSettlingMs = 30 * kSecondMs;

Identity IdentityOf(const FoundCgroup& cgroup, const CgroupContext& context) {
  return {.container_id = StableHash(
              fmt::format("{} cgroup {} {}", context.boot_key, cgroup.inode, cgroup.path)),
          .cgroup = "/" + cgroup.path,
          .memory_basis = "working_set"};
}

bool HasAnything(const CgroupUse& use) { return use.cpu_us || use.usage_bytes || use.pids; }

bool BecameUnknown(const Limit& before, const Limit& now) {
  return before.state != LimitState::kUnknown && now.state == LimitState::kUnknown;
}

}  // namespace

CgroupSeries::CgroupSeries(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context)
    : cgroup_(std::move(cgroup)),
      context_(context),
      profile_(IdentityOf(*cgroup_, context), cgroup_->classification.description),
      use_reader_(context.mounts, cgroup_->paths, context.budget),
      limit_reader_(context.mounts, cgroup_->paths, context.limit_tree),
      // A unit that is recorded again after a container left it is new no longer.
      is_new_(std::exchange(cgroup_->is_new, false)) {
  const Hierarchy& anchor = context.mounts.hierarchies()[cgroup_->anchor];
  if (!anchor.is_kernel) pin_.Pin(anchor.root, cgroup_->path, context.budget);
}

std::optional<Sample> CgroupSeries::Take(const Tick& tick, bool host_had_oom_kill) {
  const bool first = ticks_ == 0;
  const bool look = ticks_ < kEagerTicks || (ticks_ + cgroup_->serial) % kTicksBetweenLooks == 0;
  if (look && !member_) FindMember(tick);
  if (look && !first) context_.discovery.Locate(*cgroup_, member_);
  FollowPaths();
  if (first || host_had_oom_kill) use_reader_.CountChildOomKills();

  const int64_t read_at_us = tick.clock.MonotonicUs();
  CgroupUse use = use_reader_.Read();
  if (!HasAnything(use) &&
      !context_.mounts.hierarchies()[cgroup_->anchor].root.Has(cgroup_->path)) {
    return std::nullopt;
  }
  if (first) interval_.StartAt(read_at_us - (tick.time.monotonic_ms * 1000 - tick.previous_us));
  Sample sample{interval_.ElapsedMs(read_at_us, tick.nominal_ms), {}};
  if (first) Begin(tick, use, sample.interval_ms);
  ++ticks_;
  if (use.disks) context_.disks.KeepLowestLayer(*use.disks);
  if (use.disks && use.disks->empty() && !context_.counts_disk_bytes) use.disks.reset();
  use_ = std::move(use);

  using enum Metric;
  Amounts& amounts = sample.amounts;
  amounts.Set(kCpu, cpu_.Gain(use_.cpu_us));
  amounts.Set(kCpuSystem, system_.Gain(use_.system_us));
  amounts.Set(kCpuPeriods, periods_.Gain(use_.periods));
  amounts.Set(kCpuThrottledPeriods, throttled_periods_.Gain(use_.throttled_periods));
  amounts.Set(kMemory, use_.WorkingSetBytes());
  amounts.Set(kMemoryUsage, use_.usage_bytes);
  amounts.Set(kMemoryAnon, use_.anon_bytes);
  amounts.Set(kMemoryFile, use_.file_bytes);
  amounts.Set(kSwap, use_.swap_bytes);
  amounts.Set(kMemoryPeak, use_.peak_bytes);
  amounts.Set(kCpuPressure, cpu_stall_.Gain(use_.cpu_stall_us));
  amounts.Set(kMemoryPressure, memory_stall_.Gain(use_.memory_stall_us));
  amounts.Set(kIoPressure, io_stall_.Gain(use_.io_stall_us));
  amounts.Set(kPids, use_.pids);
  amounts.Set(kOomKills, oom_kills_.GainSinceKnown(use_.oom_kills));
  limit_ooms_gained_ = limit_ooms_.GainSinceKnown(use_.limit_ooms);
  const TrafficGain disk = disks_.Gain(use_.disks);
  amounts.Set(kDiskRead, disk.in_bytes);
  amounts.Set(kDiskWrite, disk.out_bytes);

  if (!member_ && !look && amounts.Get(kCpu) > 0) {
    FindMember(tick);
    context_.discovery.Locate(*cgroup_, member_);
    FollowPaths();
  }
  const TrafficGain network = TakeNetwork(tick);
  amounts.Set(kNetRx, network.in_bytes);
  amounts.Set(kNetTx, network.out_bytes);
  TakeLimits(tick);
  return sample;
}

void CgroupSeries::Begin(const Tick& tick, const CgroupUse& use, int64_t interval_ms) {
  // More CPU than the machine has had since the last tick means an old cgroup under a new name.
  const int64_t cpus = tick.machine_cpus.value_or(std::thread::hardware_concurrency());
  const int64_t possible_us = (interval_ms + kClockTickMs) * 1100 * cpus;
  is_new_ = is_new_ && use.cpu_us.value_or(0) <= possible_us;
  const int64_t interval_start_ms = tick.time.unix_ms - interval_ms;
  const int64_t started_ms = profile_.identity()->started_ms.value_or(interval_start_ms);
  // A process can be older than the cgroup that it was moved into.
  profile_.SetStart(
      std::min(tick.time.unix_ms, is_new_ ? std::max(started_ms, interval_start_ms) : started_ms));
  if (is_new_) StartCountersFromZero();
}

void CgroupSeries::StartCountersFromZero() {
  for (Counter* counter : {&cpu_, &system_, &periods_, &throttled_periods_, &cpu_stall_,
                           &memory_stall_, &io_stall_, &oom_kills_, &limit_ooms_}) {
    counter->StartFromZero();
  }
  disks_.StartFromZero();
}

bool CgroupSeries::IsSettling(const Tick& tick) const {
  return ticks_ <= kEagerTicks || (is_new_ && ticks_ * tick.nominal_ms <= kSettlingMs);
}

void CgroupSeries::FindMember(const Tick& tick) {
  const Directory& root = context_.mounts.hierarchies()[cgroup_->anchor].root;
  std::optional<int64_t> start_ticks;
  member_.reset();
  tap_ = {};
  for (const int64_t pid : MembersOf(root, cgroup_->path, kMembersCompared)) {
    const std::optional<ProcessStat> process = ReadProcessStat(context_.proc, pid);
    if (member_ && (!process || (start_ticks && *start_ticks <= process->start_ticks))) continue;
    member_ = pid;
    if (process) start_ticks = process->start_ticks;
  }
  // The first process to be seen may be a helper of the runtime, which leaves the real one behind.
  const std::optional<int64_t> known_pid = profile_.identity()->pid;
  if (!member_ || member_ == known_pid || (known_pid && !IsSettling(tick))) return;
  profile_.SetProcess(*member_);
  if (ticks_ == 0 && start_ticks && context_.proc_is_kernel) {
    profile_.SetStart(tick.time.unix_ms - tick.time.boot_ms + (*start_ticks * kClockTickMs));
  }
}

void CgroupSeries::FollowPaths() {
  if (paths_version_ == cgroup_->paths_version) return;
  paths_version_ = cgroup_->paths_version;
  // On v1 a tick can find a new container with only some of its folders made.
  if (is_new_ && ticks_ > 0 && ticks_ < kEagerTicks) StartCountersFromZero();
  use_reader_.Reset();
  limit_reader_.Reset(cgroup_->classification.payload_child);
}

TrafficGain CgroupSeries::TakeNetwork(const Tick& tick) {
  const bool is_new = is_new_ && IsSettling(tick);
  // A runtime's first process starts on the host's network, and moves to its own a moment later.
  if (IsSettling(tick) && tap_.on_host_network) tap_ = {};
  if (!member_) return {};
  if (const auto gain = context_.network.Gain(tap_, *member_, is_new)) return *gain;
  FindMember(tick);
  return member_ ? context_.network.Gain(tap_, *member_, is_new).value_or(TrafficGain{})
                 : TrafficGain{};
}

void CgroupSeries::TakeLimits(const Tick& tick) {
  Limits limits = limit_reader_.Read(tick.machine_cpus);
  limits.cores_per_vcore = tick.cores_per_vcore;
  const Limits& before = profile_.kernel_limits();
  // A cgroup that is being removed loses its files one hierarchy at a time; that is no resize.
  const bool unreadable = BecameUnknown(before.memory_bytes, limits.memory_bytes) ||
                          BecameUnknown(before.cpu_cores, limits.cpu_cores) ||
                          (before.cpu_weight && !limits.cpu_weight) ||
                          (before.pids && !limits.pids && !use_.pids);
  if (!std::exchange(limits_were_unreadable_, unreadable) && unreadable) return;
  if (!limits.memory_bytes.in_effect && use_.ancestors_limit_bytes &&
      before.memory_bytes.state != LimitState::kSet) {
    limits.memory_bytes = {LimitState::kInherited, use_.ancestors_limit_bytes, {}, {}};
  }
  profile_.SetKernelLimits(limits);
}

}  // namespace headroom
