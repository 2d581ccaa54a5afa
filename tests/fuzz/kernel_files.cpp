#include "recorder/sources/cgroup_limits.h"
#include "recorder/sources/cgroup_use.h"
#include "recorder/sources/node_reader.h"
#include "recorder/sources/process_files.h"
#include "recorder/sources/process_stat.h"
#include "schema/model/text.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/shared_file.h"
#include "tests/fuzz/targets.h"

namespace headroom {
namespace {

// An input's first three lines are the files that hold one value. The rest is each of the others.
struct KernelTrees {
  TempDir folder;
  SharedFile amount{
      folder,
      {"v2/sys/fs/cgroup/c/memory.current", "v2/sys/fs/cgroup/c/memory.peak",
       "v2/sys/fs/cgroup/c/memory.max", "v2/sys/fs/cgroup/c/memory.swap.current",
       "v2/sys/fs/cgroup/c/pids.current", "v2/sys/fs/cgroup/c/pids.max",
       "v2/sys/fs/cgroup/c/cpu.weight", "v1/sys/fs/cgroup/memory/c/memory.usage_in_bytes",
       "v1/sys/fs/cgroup/memory/c/memory.max_usage_in_bytes",
       "v1/sys/fs/cgroup/memory/c/memory.limit_in_bytes",
       "v1/sys/fs/cgroup/cpu,cpuacct/c/cpuacct.usage", "v1/sys/fs/cgroup/cpu,cpuacct/c/cpu.shares",
       "v1/sys/fs/cgroup/cpu,cpuacct/c/cpu.cfs_period_us"}};
  SharedFile quota{
      folder, {"v2/sys/fs/cgroup/c/cpu.max", "v1/sys/fs/cgroup/cpu,cpuacct/c/cpu.cfs_quota_us"}};
  SharedFile cpus{
      folder,
      {"v2/sys/fs/cgroup/c/cpuset.cpus.effective",
       "v1/sys/fs/cgroup/cpuset/c/cpuset.effective_cpus", "v2/sys/devices/system/cpu/online"}};
  SharedFile lines{
      folder,
      {"v2/sys/fs/cgroup/c/cpu.stat", "v2/sys/fs/cgroup/c/memory.stat",
       "v2/sys/fs/cgroup/c/memory.events", "v2/sys/fs/cgroup/c/io.stat",
       "v2/sys/fs/cgroup/c/cpu.pressure", "v1/sys/fs/cgroup/memory/c/memory.stat",
       "v1/sys/fs/cgroup/memory/c/memory.oom_control", "v1/sys/fs/cgroup/cpu,cpuacct/c/cpu.stat",
       "v1/sys/fs/cgroup/cpu,cpuacct/c/cpuacct.stat",
       "v1/sys/fs/cgroup/blkio/c/blkio.throttle.io_service_bytes_recursive", "v2/proc/stat",
       "v2/proc/meminfo", "v2/proc/vmstat", "v2/proc/diskstats", "v2/proc/1/net/dev",
       "v2/proc/1/stat", "v2/proc/1/io", "v2/proc/1/status", "v2/proc/1/smaps_rollup"}};
  Directory v2_root{folder / "v2"};
  CgroupMounts v1{Directory(folder / "v1")};
  CgroupMounts v2{v2_root};
};

void RequireCounts(std::initializer_list<Count> counts) {
  for (const Count count : counts) Require(count.value_or(0) >= 0, "a count is not negative");
}

void RequireTraffic(const Traffic& traffic) {
  if (!traffic) return;
  for (const DeviceBytes& device : *traffic) RequireCounts({device.in_bytes, device.out_bytes});
}

bool ReadCgroupOf(const CgroupMounts& mounts) {
  CgroupPaths paths;
  paths.fill("c");
  DescriptorBudget budget;
  CgroupUseReader use_reader(mounts, paths, budget, "");
  CgroupUse use = use_reader.ReadSigns(true);
  use_reader.ReadDetails(use);
  RequireCounts({use.cpu_us, use.system_us, use.periods, use.throttled_periods, use.usage_bytes,
                 use.WorkingSetBytes(), use.anon_bytes, use.file_bytes, use.swap_bytes,
                 use.peak_bytes, use.oom_kills, use.cpu_stall_us, use.pids});
  RequireTraffic(use.disks);
  LimitTree tree(budget);
  tree.StartTick();
  CgroupLimitReader reader(mounts, paths, tree, "");
  const Limits limits = reader.Read(8, false);
  RequireAmount(limits.memory_bytes.in_effect, "the memory limit");
  RequireAmount(limits.cpu_cores.in_effect, "the CPU limit");
  RequireAmount(limits.pids, "the limit of tasks");
  RequireAmount(limits.cpu_weight, "the CPU weight");
  return use.usage_bytes && limits.cpu_cores.state != LimitState::kUnknown;
}

void ReadNodeOf(const Directory& root) {
  const NodeReading node = NodeReader(root).Read();
  RequireCounts({node.cpus, node.busy_us, node.system_us, node.steal_us, node.memory.total_bytes,
                 node.memory.used_bytes, node.memory.swap_used_bytes, node.oom_kills});
  Require(node.memory.used_bytes <= node.memory.total_bytes, "no more is used than there is");
  RequireTraffic(node.disks);
  RequireTraffic(node.network);
}

void ReadProcessOf(const Directory& proc) {
  if (const std::optional<ProcessStat> stat = ReadProcessStat(proc, 1)) {
    RequireCounts({stat->pid, stat->parent_pid, stat->start_ticks, stat->user_ticks,
                   stat->system_ticks, stat->threads, stat->vmem_bytes});
    RequireAmount(stat->rss_bytes(), "the resident size");
  }
  const ProcessIo io = ReadProcessIo(proc, 1);
  RequireCounts({io.read_bytes, io.write_bytes, ReadRealUid(proc, 1)});
  RequireAmount(ReadPeakRssBytes(proc, 1), "the peak resident size");
  RequireAmount(ReadPssBytes(proc, 1), "the proportional size");
}

}  // namespace

bool FuzzKernelFiles(std::string_view input) {
  static const KernelTrees trees;
  for (const SharedFile* file : {&trees.amount, &trees.quota, &trees.cpus}) {
    file->Write(TakeUntil(input, '\n'));
  }
  trees.lines.Write(input);
  ReadNodeOf(trees.v2_root);
  ReadProcessOf(trees.v2_root.Below("proc"));
  for (const std::optional<std::string>& path : trees.v1.ParseMembership(input)) {
    Require(!path || path->find('\n') == std::string::npos, "a cgroup's path is one line");
  }
  const bool v1_was_read = ReadCgroupOf(trees.v1);
  return ReadCgroupOf(trees.v2) || v1_was_read;
}

}  // namespace headroom
