#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recorder/collect/departures.h"
#include "recorder/collect/member_watch.h"
#include "recorder/collect/oom_witness.h"
#include "recorder/collect/options.h"
#include "recorder/collect/roll.h"
#include "recorder/naming/namer.h"

namespace headroom {

// All the containers that are cgroups: finds them, samples them and sees them end.
class CgroupSet {
 public:
  // The references must outlive it. Throws Error when the host has no cgroups.
  CgroupSet(const CollectorOptions& options, const std::string& boot_key, DiskStack& disks,
            Namer& namer, Departures& departures);

  void Take(const Tick& tick, Roll& roll);

  // The container_id of the one that holds a process, given its /proc/PID/cgroup; else empty.
  [[nodiscard]] std::string HolderOf(std::string_view membership) const;
  // The container_id of each that is YARN's, by YARN's id.
  [[nodiscard]] std::map<std::string, std::string> OfYarn() const;
  [[nodiscard]] const CgroupMounts& mounts() const { return mounts_; }

 private:
  struct Tracked {
    Tracked(std::shared_ptr<FoundCgroup> cgroup, CgroupContext& context)
        : series(std::move(cgroup), context) {}

    CgroupSeries series;
    MemberWatch members;
    bool is_yarn = series.cgroup().classification.description.runtime == "yarn";
    bool sampled = false;
    bool oom_reported = false;
    std::optional<int64_t> lively_ticks_since_oom_kill;
  };

  void NoteHostGains(const Amounts& node);
  void TakeOne(Tracked& tracked, const Tick& tick, Roll& roll);
  void Bury(const std::vector<std::unique_ptr<Tracked>>& gone, Batch& batch);
  void TellNamer(Sighting sighting);

  Directory host_root_;
  bool vmem_of_all_;
  Namer& namer_;
  Departures& departures_;
  DescriptorBudget budget_;
  CgroupMounts mounts_;
  Rota rota_;
  CgroupWatcher watcher_;
  Discovery discovery_;
  LimitTree limit_tree_;
  NetworkMeter network_;
  CgroupContext context_;
  OomWitness oom_witness_;
  double previous_host_kills_ = 0;
  std::map<int64_t, std::unique_ptr<Tracked>> tracked_;  // By serial, so the oldest comes first.
};

}  // namespace headroom
