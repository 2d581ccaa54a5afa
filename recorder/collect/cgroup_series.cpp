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
// On a busy machine, a runtime can take this long to set a container up.
constexpr int64_t kSettlingMs = 30 * kSecondMs;

Identity IdentityOf(const FoundCgroup& cgroup, const CgroupContext& context) {
  return {.container_id = StableHash(
              fmt::format("{} cgroup {} {}", context.boot_key, cgroup.inode, cgroup.path)),
          .cgroup = "/" + cgroup.path,
          .memory_basis = "working_set"};
}

bool HasAnything(const CgroupUse& use) { return use.cpu_us || use.usage_bytes || use.pids; }

// runc runs itself again through /proc/self/exe or /proc/self/fd/N before it takes a name.
bool IsRuntimeHelper(std::string_view comm) {
  return comm.starts_with("runc") || comm == "exe" || ParseCount(comm) || comm == "crun" ||
         comm == "slurmstepd";
}

bool BecameUnknown(const Limit& before, const Limit& now) {
  return before.state != LimitState::kUnknown && now.state == LimitState::kUnknown;
}

}  // namespace

CgroupSeries::CgroupSeries(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context)
    : cgroup_(std::move(cgroup)),
      context_(context),
      profile_(IdentityOf(*cgroup_, context), cgroup_->classification.description),
      use_(context.mounts, cgroup_->paths, context.budget, cgroup_->classification.payload_child,
           context.use),
      // A unit that is recorded again after a container left it is new no longer.
      is_new_(std::exchange(cgroup_->is_new, false)) {
  const Hierarchy& anchor = context.mounts.hierarchies()[cgroup_->anchor];
  if (!anchor.is_kernel) pin_.Pin(anchor.root, cgroup_->path, context.budget);
}

void CgroupSeries::OpenSigns() {
  FollowPaths();
  use_.OpenSigns();
}

void CgroupSeries::Prepare(const Tick& tick) {
  FindMember(tick);
  use_.Prepare(tick.time.monotonic_ms);
  TakeLimits(tick, true);
}

std::optional<Sample> CgroupSeries::Take(const Tick& tick) {
  const bool first = ticks_ == 0;
  const bool look = ticks_ < kEagerTicks || (ticks_ + cgroup_->serial) % kTicksBetweenLooks == 0;
  if (look && !member_) FindMember(tick);
  if (look && !first) context_.discovery.Locate(*cgroup_, member_);
  const bool is_due =
      FollowPaths() || context_.refresh_schedule.IsDue(cgroup_->serial, kLongestUnreadMs);
  // On v1 memory.stat holds a limit too, which must not outlive the one that it reflects.
  const bool may_be_resized = use().ancestors_limit_bytes && limit_watch_.HasNews(context_.watcher);

  const int64_t read_at_us = tick.clock.MonotonicUs();
  std::optional<CgroupUse> reading =
      use_.Read({.in_full = is_due || (may_be_resized && limit_watch_.is_armed()),
                 .with_breakdown = may_be_resized || IsShortTurn(),
                 .pids_limit = profile_.kernel_limits().pids});
  if (reading && !HasAnything(*reading) &&
      !context_.mounts.hierarchies()[cgroup_->anchor].root.Has(cgroup_->path)) {
    return std::nullopt;
  }
  if (first) interval_.StartAt(read_at_us - (tick.time.monotonic_ms * 1000 - tick.previous_us));
  const int64_t interval_ms = interval_.ElapsedMs(read_at_us, tick.nominal_ms);
  if (reading) use_.Accept(std::move(*reading), tick.time.monotonic_ms);
  if (first) Begin(tick, interval_ms);
  ++ticks_;
  Sample sample{interval_ms, TakeAmounts(interval_ms)};

  const std::optional<double> cpu_us = sample.amounts.Get(Metric::kCpu);
  if (!member_ && !look && cpu_us > 0) {
    FindMember(tick);
    context_.discovery.Locate(*cgroup_, member_);
  }
  const TrafficGain network = TakeNetwork(tick, interval_ms, cpu_us == 0);
  sample.amounts.Set(Metric::kNetRx, network.in_bytes);
  sample.amounts.Set(Metric::kNetTx, network.out_bytes);
  is_being_set_up_ = is_being_set_up_ && is_new_ && IsSettling(tick) && AwaitsItsProgram();
  TakeLimits(tick, is_due);
  return sample;
}

// A runtime makes the cgroup, moves a helper of its own in, sets the limits, and only then runs
// the program.
bool CgroupSeries::AwaitsItsProgram() const {
  // Slurm's cgroups do not count their tasks, but any process has some anonymous memory.
  if (!member_) return use().pids ? use().pids == 0 : use().anon_bytes == 0;
  const std::optional<ProcessStat> process = ReadProcessStat(context_.proc, *member_);
  return !process || IsRuntimeHelper(process->comm);
}

std::string CgroupSeries::MemoryFolder() const {
  const CgroupPlace place = context_.mounts.PlaceOf(Controller::kMemory, cgroup_->paths);
  return place.hierarchy != nullptr ? std::string(place.folder) : cgroup_->path;
}

Amounts CgroupSeries::TakeAmounts(int64_t interval_ms) {
  using enum Metric;
  const int64_t most_stall_us = context_.refresh_schedule.lazy() ? interval_ms * 1000 : INT64_MAX;
  Amounts amounts;
  for (size_t index = 0; index < kCountedMetrics.size(); ++index) {
    const auto [metric, reading] = kCountedMetrics[index];
    amounts.Set(metric, counters_[index].Gain(use().*reading));
  }
  amounts.Set(kMemory, use().WorkingSetBytes());
  amounts.Set(kMemoryUsage, use().usage_bytes);
  amounts.Set(kMemoryAnon, use().anon_bytes);
  amounts.Set(kMemoryFile, use().file_bytes);
  amounts.Set(kMemoryShmem, use().shmem_bytes);
  amounts.Set(kMemoryKernel, use().kernel_bytes);
  amounts.Set(kMemoryKernelReclaimable, use().kernel_reclaimable_bytes);
  amounts.Set(kSwap, use().swap_bytes);
  amounts.Set(kMemoryPeak, use().peak_bytes);
  amounts.Set(kCpuPressure, cpu_stall_.Gain(use().cpu_stall_us, most_stall_us));
  amounts.Set(kMemoryPressure, memory_stall_.Gain(use().memory_stall_us, most_stall_us));
  amounts.Set(kIoPressure, io_stall_.Gain(use().io_stall_us, most_stall_us));
  amounts.Set(kPids, use().pids);
  amounts.Set(kOomKills, oom_kills_.GainSinceKnown(use().oom_kills));
  limit_ooms_gained_ = limit_ooms_.GainSinceKnown(use().limit_ooms);
  const TrafficGain disk = disks_.Gain(use().disks);
  amounts.Set(kDiskRead, disk.in_bytes);
  amounts.Set(kDiskWrite, disk.out_bytes);
  return amounts;
}

void CgroupSeries::Begin(const Tick& tick, int64_t interval_ms) {
  // More CPU than the machine has had since the last tick means an old cgroup under a new name.
  const int64_t cpus = tick.machine_cpus.value_or(std::thread::hardware_concurrency());
  const int64_t possible_us = (interval_ms + kClockTickMs) * 1100 * cpus;
  is_new_ = is_new_ && use().cpu_us.value_or(0) <= possible_us;
  const int64_t interval_start_ms = tick.time.unix_ms - interval_ms;
  const int64_t started_ms = profile_.identity()->started_ms.value_or(interval_start_ms);
  // A process can be older than the cgroup that it was moved into.
  profile_.SetStart(
      std::min(tick.time.unix_ms, is_new_ ? std::max(started_ms, interval_start_ms) : started_ms));
  if (is_new_) StartCountersFromZero();
}

void CgroupSeries::StartCountersFromZero() {
  for (Counter& counter : counters_) counter.StartFromZero();
  for (Counter* counter : {&oom_kills_, &limit_ooms_}) counter->StartFromZero();
  for (StallCounter* counter : {&cpu_stall_, &memory_stall_, &io_stall_}) counter->StartFromZero();
  disks_.StartFromZero();
}

bool CgroupSeries::IsSettling(const Tick& tick) const {
  return ticks_ <= kEagerTicks || (is_new_ && ticks_ * tick.nominal_ms <= kSettlingMs);
}

bool CgroupSeries::IsShortTurn() const {
  return context_.refresh_schedule.IsDue(cgroup_->serial, kShortTurnMs);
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

bool CgroupSeries::FollowPaths() {
  if (paths_version_ == cgroup_->paths_version) return false;
  paths_version_ = cgroup_->paths_version;
  // On v1 a tick can find a new container with only some of its folders made.
  if (is_new_ && ticks_ > 0 && ticks_ < kEagerTicks) StartCountersFromZero();
  use_.Reset();
  limit_reader_.reset();
  limit_watch_.Disarm();
  return true;
}

TrafficGain CgroupSeries::TakeNetwork(const Tick& tick, int64_t interval_ms, bool is_resting) {
  const NetworkMeter::Asker asker{
      .interval_ms = interval_ms,
      .is_new = is_new_ && IsSettling(tick),
      // With no task left, it must find that it is in the namespace no longer.
      .must_read = IsSettling(tick) || !context_.refresh_schedule.lazy() || use().pids == 0,
      .knows_its_tasks = use().pids.has_value(),
      .is_short_turn = IsShortTurn(),
      .is_long_turn = context_.refresh_schedule.IsTurn(cgroup_->serial, kLongestUnreadMs),
      .is_resting = is_resting};
  // A runtime's first process starts on the host's network, and moves to its own a moment later.
  if (IsSettling(tick) && tap_.on_host_network) tap_ = {};
  if (!member_) return {};
  if (const auto gain = context_.network.Gain(tap_, *member_, asker)) return *gain;
  FindMember(tick);
  return member_ ? context_.network.Gain(tap_, *member_, asker).value_or(TrafficGain{})
                 : TrafficGain{};
}

Limits CgroupSeries::ReadLimits(const Tick& tick) {
  const Classification& classification = cgroup_->classification;
  if (!limit_reader_) {
    limit_reader_ = std::make_unique<CgroupLimitReader>(
        context_.mounts, cgroup_->paths, context_.limit_tree, classification.payload_child);
  }
  Limits limits = limit_reader_->Read(tick.machine_cpus, classification.cpuset_is_shared);
  limits.cores_per_vcore = tick.cores_per_vcore;
  // Files that are seldom read are not worth their descriptors.
  if (limit_watch_.is_armed()) limit_reader_.reset();
  return limits;
}

void CgroupSeries::TakeLimits(const Tick& tick, bool is_due) {
  is_due = FollowPaths() || is_due;
  const std::tuple inputs{tick.machine_cpus, tick.cores_per_vcore, use().ancestors_limit_bytes};
  const bool has_new_inputs = std::exchange(limit_inputs_, inputs) != inputs;
  const bool has_news = limit_watch_.HasNews(context_.watcher);
  if (!is_due && !has_news && !has_new_inputs && !limits_were_unreadable_) return;
  // A watch that was refused is asked for again only now and then.
  if (context_.refresh_schedule.lazy() && (limit_watch_.is_armed() ? has_news : is_due)) {
    limit_watch_.Arm(context_.watcher, context_.mounts, cgroup_->paths,
                     cgroup_->classification.payload_child);
  }
  Limits limits = ReadLimits(tick);
  const Limits& before = profile_.kernel_limits();
  // A cgroup that is being removed loses its files one hierarchy at a time; that is no resize.
  const bool unreadable = BecameUnknown(before.memory_bytes, limits.memory_bytes) ||
                          BecameUnknown(before.cpu_cores, limits.cpu_cores) ||
                          (before.cpu_weight && !limits.cpu_weight) ||
                          (before.pids && !limits.pids && !use().pids);
  if (!std::exchange(limits_were_unreadable_, unreadable) && unreadable) return;
  if (!limits.memory_bytes.in_effect && use().ancestors_limit_bytes &&
      before.memory_bytes.state != LimitState::kSet) {
    limits.memory_bytes = {LimitState::kInherited, use().ancestors_limit_bytes, {}, {}};
  }
  profile_.SetKernelLimits(limits);
}

}  // namespace headroom
