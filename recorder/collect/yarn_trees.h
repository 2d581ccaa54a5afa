#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/cgroup_set.h"
#include "recorder/collect/tree_series.h"
#include "recorder/collect/yarn_pid_files.h"

namespace headroom {

// YARN's containers as their pid files tell them. One that has a cgroup is left to that, and only
// given its exit code; any other is sampled as a process tree. Each launch is a run of its own.
class YarnTrees {
 public:
  // The references must outlive it.
  YarnTrees(const CollectorOptions& options, std::string boot_key, const CgroupSet& cgroups,
            Namer& namer, RecentlyExited& recently_exited);

  // After the cgroups have been taken.
  void Take(const Tick& tick, PendingBatch& pending);
  // The container_id of the tree that has this process; else empty.
  [[nodiscard]] std::string HolderOf(int64_t pid) const;

 private:
  struct Tree {
    Profile profile;
    TreeSeries series;
  };
  struct Run {
    YarnLaunch launch;
    std::string container_id;  // Of its tree or its cgroup, until that has been told the exit code.
    bool may_start = true;
    std::unique_ptr<Tree> tree;
    int64_t needed_monotonic_ms = 0;  // When it last had a pid file, a cgroup or a tree.
  };

  void FollowFiles(const Tick& tick, Batch& batch);
  void Start(const std::string& yarn_id, Run& run, const ProcessTable& table, const Tick& tick);
  void TakeOne(Run& run, const ProcessTable& table, const Tick& tick, PendingBatch& pending);
  void End(Run& run, Batch& batch);

  Directory proc_;
  bool proc_is_kernel_;
  std::string boot_key_;
  const CgroupSet& cgroups_;
  Namer& namer_;
  RecentlyExited& recently_exited_;
  YarnPidFiles files_;
  std::map<std::string, Run> runs_;  // By YARN's id.
};

}  // namespace headroom
