#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "recorder/collect/kill_attribution.h"
#include "recorder/collect/options.h"
#include "recorder/collect/pending_batch.h"
#include "recorder/collect/recently_exited.h"
#include "recorder/naming/namer.h"
#include "recorder/sources/node_reader.h"

namespace headroom {

// All the containers that are cgroups: finds them, samples them and sees them end.
class CgroupSet {
 public:
  // The references must outlive it. Throws Error when the host has no cgroups.
  CgroupSet(const CollectorOptions& options, const std::string& boot_key, DiskStack& disks,
            Namer& namer, RecentlyExited& recently_exited);

  // Call it before the first tick. If of another boot, `resumption` has only its times.
  void Resume(const Resumption& resumption);
  // Finds and opens the containers, so that the first tick takes little longer than the others.
  void Prepare(const Tick& tick, const NodeReading& node);
  void Take(const Tick& tick, const NodeReading& node, PendingBatch& pending);

  // The container_id of the one that holds a process, given its /proc/PID/cgroup; else empty.
  [[nodiscard]] std::string HolderOf(std::string_view membership) const;
  // The container_id of each that is YARN's, by YARN's id.
  [[nodiscard]] std::map<std::string, std::string> OfYarn() const;
  [[nodiscard]] std::vector<OpenRun> OpenRuns() const;
  [[nodiscard]] const CgroupMounts& mounts() const { return mounts_; }
  [[nodiscard]] const KillLog& kill_log() const { return kill_log_; }

 private:
  Discovery::Changes Discover();
  void NoteHostGains(const Amounts& node);
  void TakeOne(LiveRun& run, const Tick& tick, PendingBatch& pending);
  void End(int64_t serial, const Tick& tick, EndedRuns& ended, Batch& batch);
  void EndResumed(EndedRuns& ended);
  void AddShortLived(const std::vector<Discovery::Claimed>& deleted, const Tick& tick,
                     EndedRuns& ended);
  void CountKills(LiveRun& run, Batch& batch);
  void Bury(EndedRun& run, Batch& batch);
  void TellNamer(LookupRequest request);

  Directory host_root_;
  bool vmem_of_all_;
  Namer& namer_;
  RecentlyExited& recently_exited_;
  DescriptorBudget budget_;
  CgroupMounts mounts_;
  RefreshSchedule refresh_schedule_;
  CgroupWatcher watcher_;
  Discovery discovery_;
  LimitTree limit_tree_;
  NetworkMeter network_;
  UseContext use_context_;
  CgroupContext context_;
  KillLog kill_log_;
  KillCounters kill_counters_;
  KillAttribution kill_attribution_;
  double previous_host_kills_ = 0;
  LiveRuns prepared_;  // Until the first tick.
  bool has_ticked_ = false;
  LiveRuns live_;
  std::vector<OpenRun> resumed_;
  // The folders of the runs that ended at the last tick, before inotify had told of their removal.
  std::vector<std::string> removals_owed_;
};

}  // namespace headroom
