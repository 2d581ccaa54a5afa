#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "recorder/collect/counter.h"
#include "recorder/collect/discovery.h"
#include "recorder/collect/lazy_reads.h"
#include "recorder/collect/lazy_use.h"
#include "recorder/collect/network_meter.h"
#include "recorder/collect/profile.h"
#include "recorder/collect/tick.h"
#include "recorder/sources/cgroup_limits.h"
#include "recorder/sources/limit_watch.h"

namespace headroom {

// What the series of all cgroups share. It outlives them.
struct CgroupContext {
  const CgroupMounts& mounts;
  Discovery& discovery;
  DescriptorBudget& budget;
  CgroupWatcher& watcher;
  const RefreshSchedule& refresh_schedule;
  LimitTree& limit_tree;
  NetworkMeter& network;
  UseContext& use;
  Directory proc;
  std::string boot_key;  // Tells this boot of this machine from all others.
  bool proc_is_kernel = false;
};

// One cgroup from tick to tick: turns its readings into samples.
class CgroupSeries {
 public:
  CgroupSeries(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context);

  // These two do ahead of the first sample what makes that one slow. The first opens the files that
  // are read at every tick, and the second the others.
  void OpenSigns();
  void Prepare(const Tick& tick);
  // Nothing when the cgroup vanished before it could be read.
  std::optional<Sample> Take(const Tick& tick);

  Profile& profile() { return profile_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const FoundCgroup& cgroup() const { return *cgroup_; }
  // As of the latest sample.
  [[nodiscard]] const CgroupUse& use() const { return use_.latest(); }
  [[nodiscard]] Count limit_ooms_gained() const { return limit_ooms_gained_; }
  // Whether its program had yet to start, so that its limits may not be the final ones.
  [[nodiscard]] bool is_being_set_up() const { return is_being_set_up_; }
  // In the memory hierarchy, or in its first while it has none there.
  [[nodiscard]] std::string MemoryFolder() const;
  // Its counter of kills as it stands now.
  Count ReadOomKills() { return use_.ReadOomKills(); }

 private:
  // The metrics that are the plain gain of one of the kernel's counters.
  static constexpr auto kCountedMetrics = std::to_array<std::pair<Metric, Count CgroupUse::*>>(
      {{Metric::kCpu, &CgroupUse::cpu_us},
       {Metric::kCpuSystem, &CgroupUse::system_us},
       {Metric::kCpuPeriods, &CgroupUse::periods},
       {Metric::kCpuThrottledPeriods, &CgroupUse::throttled_periods},
       {Metric::kCpuThrottled, &CgroupUse::throttled_us},
       {Metric::kMajorFaults, &CgroupUse::major_faults},
       {Metric::kRefaults, &CgroupUse::refaults},
       {Metric::kMemoryHighEvents, &CgroupUse::high_events},
       {Metric::kForksRefused, &CgroupUse::forks_refused}});

  Amounts TakeAmounts(int64_t interval_ms);
  void Begin(const Tick& tick, int64_t interval_ms);
  void StartCountersFromZero();
  [[nodiscard]] bool IsSettling(const Tick& tick) const;
  [[nodiscard]] bool IsShortTurn() const;
  [[nodiscard]] bool AwaitsItsProgram() const;
  void FindMember(const Tick& tick);
  // Returns whether they have changed.
  bool FollowPaths();
  void TakeLimits(const Tick& tick, bool is_due);
  Limits ReadLimits(const Tick& tick);
  TrafficGain TakeNetwork(const Tick& tick, int64_t interval_ms, bool is_resting);

  std::shared_ptr<FoundCgroup> cgroup_;
  CgroupContext& context_;
  Profile profile_;
  LazyUse use_;
  std::unique_ptr<CgroupLimitReader> limit_reader_;  // Kept only while there is no watch.
  LimitWatch limit_watch_;
  // What else the limits depend on: the machine's CPUs, its cores per vcore, and v1's hidden limit.
  std::tuple<Count, double, Count> limit_inputs_;
  KeptFile pin_;
  int64_t paths_version_ = -1;
  int64_t ticks_ = 0;
  bool is_new_ = false;
  bool is_being_set_up_ = true;
  bool limits_were_unreadable_ = false;
  std::optional<int64_t> member_;
  NetworkMeter::Tap tap_;

  Count limit_ooms_gained_;
  IntervalMeter interval_;
  std::array<Counter, kCountedMetrics.size()> counters_;
  Counter oom_kills_, limit_ooms_;
  StallCounter cpu_stall_, memory_stall_, io_stall_;
  TrafficCounter disks_{TrafficCounter::Arrival::kFromZero};
};

}  // namespace headroom
