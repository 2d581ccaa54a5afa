#pragma once

#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/counter.h"
#include "recorder/collect/discovery.h"
#include "recorder/collect/network_meter.h"
#include "recorder/collect/profile.h"
#include "recorder/collect/tick.h"
#include "recorder/sources/cgroup_limits.h"
#include "recorder/sources/cgroup_use.h"
#include "recorder/sources/disk_stack.h"

namespace headroom {

// What the series of all cgroups share. It outlives them.
struct CgroupContext {
  const CgroupMounts& mounts;
  Discovery& discovery;
  DescriptorBudget& budget;
  LimitTree& limit_tree;
  NetworkMeter& network;
  DiskStack& disks;
  Directory proc;
  std::string boot_key;  // Tells this boot of this machine from all others.
  bool proc_is_kernel = false;
  bool counts_disk_bytes = true;
};

// One cgroup from tick to tick: turns its readings into samples.
class CgroupSeries {
 public:
  CgroupSeries(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context);

  // Nothing when the cgroup vanished before it could be read.
  std::optional<Sample> Take(const Tick& tick, bool host_had_oom_kill);

  Profile& profile() { return profile_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const FoundCgroup& cgroup() const { return *cgroup_; }
  // As of the latest sample.
  [[nodiscard]] const CgroupUse& use() const { return use_; }
  [[nodiscard]] Count limit_ooms_gained() const { return limit_ooms_gained_; }

 private:
  void Begin(const Tick& tick, const CgroupUse& use, int64_t interval_ms);
  void StartCountersFromZero();
  [[nodiscard]] bool IsSettling(const Tick& tick) const;
  void FindMember(const Tick& tick);
  void FollowPaths();
  void TakeLimits(const Tick& tick);
  TrafficGain TakeNetwork(const Tick& tick);

  std::shared_ptr<FoundCgroup> cgroup_;
  CgroupContext& context_;
  Profile profile_;
  CgroupUseReader use_reader_;
  CgroupLimitReader limit_reader_;
  KeptFile pin_;
  int64_t paths_version_ = -1;
  int64_t ticks_ = 0;
  bool is_new_ = false;
  bool limits_were_unreadable_ = false;
  std::optional<int64_t> member_;
  NetworkMeter::Tap tap_;

  CgroupUse use_;
  Count limit_ooms_gained_;
  IntervalMeter interval_;
  Counter cpu_, system_, periods_, throttled_periods_;
  Counter cpu_stall_, memory_stall_, io_stall_, oom_kills_, limit_ooms_;
  TrafficCounter disks_{TrafficCounter::Arrival::kFromZero};
};

}  // namespace headroom
