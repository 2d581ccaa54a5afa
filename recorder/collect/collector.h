#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "recorder/collect/cgroup_series.h"
#include "recorder/collect/departures.h"
#include "recorder/collect/node_series.h"
#include "recorder/collect/oom_witness.h"
#include "recorder/collect/options.h"
#include "recorder/naming/namer.h"

namespace headroom {

// Samples the node and all of its containers, one tick a call. It never touches the database.
class Collector {
 public:
  // Throws Error when the host has no cgroups. The clock must outlive it.
  Collector(CollectorOptions options, const Clock& clock);

  // Keeps the first samples from reaching back into time that an earlier recorder has covered.
  void ResumeAfter(int64_t unix_ms) { resume_after_ms_ = unix_ms; }
  Batch TakeTick();

  [[nodiscard]] const CgroupMounts& mounts() const { return mounts_; }
  [[nodiscard]] const CollectorOptions& options() const { return options_; }

 private:
  struct Tracked {
    Tracked(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context)
        : series(std::move(cgroup), context) {}

    CgroupSeries series;
    bool sampled = false;
    bool oom_reported = false;
    std::optional<int64_t> lively_ticks_since_oom_kill;
  };

  int64_t PreviousTickUs(const Instant& now);
  void SampleCgroups(const Tick& tick, Batch& batch, std::vector<const Profile*>& profiles);
  void Bury(std::vector<std::unique_ptr<Tracked>> gone, Batch& batch);
  void ApplyNames(Batch& batch);

  CollectorOptions options_;
  const Clock& clock_;
  Directory host_root_;
  std::string node_name_;
  std::string boot_id_;
  DescriptorBudget budget_;
  CgroupMounts mounts_;
  Discovery discovery_;
  LimitTree limit_tree_;
  NetworkMeter network_;
  NodeReader node_reader_;
  NodeSeries node_;
  Capacity capacity_;
  CgroupContext context_;
  OomWitness oom_witness_;
  Namer namer_;
  Departures departures_;
  std::map<int64_t, std::unique_ptr<Tracked>> tracked_;  // By serial, so the oldest comes first.
  std::optional<int64_t> resume_after_ms_;
  std::optional<int64_t> previous_tick_us_;
};

}  // namespace headroom
