#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/collect/cgroup_set.h"
#include "recorder/collect/node_series.h"
#include "recorder/collect/options.h"
#include "recorder/collect/yarn_trees.h"

namespace headroom {

// Samples the node and all of its containers, one tick a call. It never touches the database.
class Collector {
 public:
  // Throws Error when the host has no cgroups. The clock must outlive it.
  Collector(CollectorOptions options, const Clock& clock);

  // Goes on from an earlier recorder: the first samples do not reach back into its time, and the
  // kills since its last tick are picked up. Call it before the first tick.
  void Resume(Resumption resumption);
  // For a collector that takes over from this one.
  [[nodiscard]] Resumption Handover() const;
  // Finds and opens the containers, which the first tick must do otherwise. Call it just before
  // that.
  void Prepare();
  Batch TakeTick();

  // The container_id of the container that held a process at the latest tick, or empty.
  // `membership` is the text of its /proc/PID/cgroup. It reads no file.
  [[nodiscard]] std::string HolderOf(int64_t pid, std::string_view membership) const;

  [[nodiscard]] const CgroupMounts& mounts() const { return cgroups_.mounts(); }
  [[nodiscard]] const KillLog& kill_log() const { return cgroups_.kill_log(); }
  [[nodiscard]] const CollectorOptions& options() const { return options_; }

 private:
  int64_t PreviousTickUs(const Instant& now);
  void ApplyNames(PendingBatch& pending);

  CollectorOptions options_;
  const Clock& clock_;
  Directory host_root_;
  std::string node_name_;
  std::string boot_id_;
  NodeReader node_reader_;
  NodeSeries node_;
  Capacity capacity_;
  Namer namer_;
  RecentlyExited recently_exited_;
  CgroupSet cgroups_;
  std::optional<YarnTrees> yarn_trees_;
  Resumption resumed_from_;
  std::optional<int64_t> previous_tick_us_;
  std::optional<int64_t> last_tick_ms_;
};

// Tells this boot of this machine from all others.
inline std::string BootKey(const std::string& boot_id, const std::string& node_name) {
  return boot_id.empty() ? node_name : boot_id;
}

}  // namespace headroom
