#include "recorder/collect/host_probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <set>
#include <thread>

#include "recorder/collect/collector.h"
#include "recorder/os/log.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kTimeForNames{250};

bool HasController(const CgroupMounts& mounts, Controller v1, std::string_view v2_name) {
  if (mounts.IndexOf(v1)) return true;
  if (!mounts.IndexOf(Controller::kUnified)) return false;
  std::string_view names =
      mounts.hierarchies().front().root.Read("cgroup.controllers").value_or("");
  while (!names.empty()) {
    if (TakeWord(names) == v2_name) return true;
  }
  return false;
}

// Judged by what the containers' samples have, and by the mounts only when there is no container.
Capability CapabilityOf(const Batch& batch, std::string source, Metric metric, bool mounted,
                        const std::string& remedy) {
  const auto lacking = std::ranges::count_if(batch.containers, [&](const Observation& each) {
    return !each.sample || !each.sample->amounts.Get(metric);
  });
  const int64_t all = std::ssize(batch.containers);
  if (lacking == 0 && (mounted || all > 0)) return {std::move(source), true, "yes"};
  if (!mounted && lacking == all) return {std::move(source), false, remedy};
  return {
      std::move(source), false,
      fmt::format("unknown for {} of {} containers: the controller is off for their cgroups, or "
                  "their files may not be read",
                  lacking, all)};
}

Capability PressureOffer(const Directory& root, const CgroupMounts& mounts) {
  if (!root.Read("proc/pressure/cpu")) {
    return {"pressure", false,
            fmt::format("no pressure files ({}): boot a kernel that has PSI with psi=1",
                        LastSystemError())};
  }
  if (mounts.IndexOf(Controller::kUnified)) return {"pressure", true, "yes"};
  return {"pressure", false, "for the node only: cgroup v1 has no pressure files"};
}

Capability PermissionOffer(const Directory& root, const CgroupMounts& mounts) {
  std::vector<std::string> closed;
  const auto probe = [&](const Directory& folder) {
    if (!folder.Open("") && errno == EACCES) closed.push_back(folder.path().string());
  };
  for (const Hierarchy& hierarchy : mounts.hierarchies()) probe(hierarchy.root);
  for (const std::string_view folder :
       {"proc/1", "var/lib/docker/containers", "var/lib/containers/storage/overlay-containers",
        "run/containerd/io.containerd.runtime.v2.task", "var/log/pods"}) {
    probe(root.Below(folder));
  }
  if (closed.empty()) return {"permissions", true, "enough"};
  return {"permissions", false,
          fmt::format("no permission to read {}: run as root for names and figures from there",
                      Join(closed, ", "))};
}

Capability KernelLogOffer(const KillLog& log) {
  const std::string obstacle = log.Obstacle();
  if (obstacle.empty()) return {"kernel log", true, "yes"};
  return {"kernel log", false,
          fmt::format("{}: OOM kills are told from counters, and some are guesses", obstacle)};
}

// The real root of a v2 tree has no cgroup.type; the root of a cgroup namespace has.
bool SeesOnlyItsOwnSubtree(const CgroupMounts& mounts) {
  return mounts.IndexOf(Controller::kUnified) &&
         mounts.hierarchies().front().root.Has("cgroup.type");
}

std::vector<Capability> CapabilitiesOf(const Directory& root, const CgroupMounts& mounts,
                                       const Batch& batch) {
  using enum Controller;
  const Amounts node = batch.node_sample.value_or(Sample{}).amounts;
  const bool has_node = node.Get(Metric::kCpu) && node.Get(Metric::kMemory);
  std::vector<Capability> capabilities{
      {"node", has_node, has_node ? "yes" : "proc/stat or proc/meminfo cannot be read"},
      CapabilityOf(batch, "cpu", Metric::kCpu, mounts.IndexOf(kCpuAcct) || mounts.IndexOf(kUnified),
                   "no cpuacct controller is mounted"),
      CapabilityOf(batch, "memory", Metric::kMemory, HasController(mounts, kMemory, "memory"),
                   "no memory controller: boot with cgroup_enable=memory"),
      CapabilityOf(batch, "pids", Metric::kPids, HasController(mounts, kPids, "pids"),
                   "no pids controller"),
      CapabilityOf(batch, "disk", Metric::kDiskRead,
                   HasController(mounts, kBlkio, "io") && CountsDiskBytes(mounts),
                   mounts.IndexOf(kBlkio)
                       ? "this kernel's cgroup v1 counts only devices that have a throttle rule"
                       : "no io controller"),
      PressureOffer(root, mounts),
      PermissionOffer(root, mounts)};
  const auto any_has = [&](Metric metric) {
    return std::ranges::any_of(batch.containers, [&](const Observation& each) {
      return each.sample && each.sample->amounts.Get(metric);
    });
  };
  if (any_has(Metric::kMemory) && !any_has(Metric::kMemoryPeak)) {
    capabilities.push_back(
        {"memory peak", false,
         "cgroup v2 has it from Linux 5.19: advice cannot see a spike between two samples"});
  }
  if (SeesOnlyItsOwnSubtree(mounts)) {
    capabilities.push_back(
        {"namespace", false,
         "only this container's own cgroups are visible: mount the host's /sys and "
         "give --host-root"});
  }
  return capabilities;
}

void CollectUnmatched(const Hierarchy& hierarchy, const std::string& folder,
                      const std::set<std::string>& recorded, std::set<std::string>& unmatched) {
  if (recorded.contains(folder)) return;
  if (!folder.empty() &&
      !Trim(hierarchy.root.Read(ChildOf(folder, "cgroup.procs")).value_or("")).empty()) {
    unmatched.insert("/" + folder);
  }
  std::ignore =
      hierarchy.root.ForEachFolder(folder, [&](std::string_view name, uint64_t /*inode*/) {
        const auto& foreign = hierarchy.foreign_folders;
        if (folder.empty() && std::ranges::find(foreign, name) != foreign.end()) return;
        CollectUnmatched(hierarchy, ChildOf(folder, name), recorded, unmatched);
      });
}

std::vector<std::string> UnmatchedCgroups(const CgroupMounts& mounts,
                                          const CollectorOptions& options) {
  CgroupWatcher no_watcher;
  Discovery discovery(mounts, no_watcher, options);
  const Discovery::Changes found = discovery.Refresh(true);
  std::set<std::string> unmatched;
  for (size_t index = 0; index < mounts.hierarchies().size(); ++index) {
    const Hierarchy& hierarchy = mounts.hierarchies()[index];
    if (hierarchy.controller > Controller::kPids) continue;
    std::set<std::string> recorded;
    for (const auto& cgroup : found.started) {
      if (const std::optional<std::string>& path = cgroup->paths[index]) recorded.insert(*path);
    }
    CollectUnmatched(hierarchy, "", recorded, unmatched);
  }
  return {unmatched.begin(), unmatched.end()};
}

}  // namespace

HostProbe ProbeHost(const CollectorOptions& options) {
  const Directory root(options.host_root);
  const CgroupMounts mounts(root);
  HostProbe probe{.cgroup_version = std::string(mounts.version())};
  if (mounts.hierarchies().empty()) return probe;
  Collector collector(options, SystemClock());
  collector.TakeTick();
  std::this_thread::sleep_for(kTimeForNames);
  probe.batch = collector.TakeTick();
  std::erase_if(probe.batch.containers, [](const Observation& each) { return !each.sample; });
  probe.capabilities = CapabilitiesOf(root, mounts, probe.batch);
  probe.capabilities.push_back(KernelLogOffer(collector.kill_log()));
  probe.unmatched = UnmatchedCgroups(mounts, options);
  return probe;
}

}  // namespace headroom
