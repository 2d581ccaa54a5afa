#include "recorder/sources/cgroup_use.h"

#include <algorithm>
#include <cmath>

#include "recorder/sources/process_stat.h"

namespace headroom {
namespace {

// The kernel charges 256 KiB ahead for each CPU, so usage wobbles by less than this on its own.
constexpr double kLargestUnseenKernelBytes = 512 * 1024;

// A file that is seldom read is not worth a descriptor.
FileText ReadUnkept(const CgroupPlace& place, std::string_view name) {
  if (place.hierarchy == nullptr) return std::nullopt;
  return place.hierarchy->root.Read(ChildOf(place.folder, name));
}

void PickThrottling(FileText cpu_stat, const CgroupPlace& place, CgroupUse& use) {
  PickCounts(cpu_stat, {{"nr_periods", &use.periods},
                        {"nr_throttled", &use.throttled_periods},
                        {place.is_v2() ? "throttled_usec" : "throttled_time", &use.throttled_us}});
  if (!place.is_v2() && use.throttled_us) *use.throttled_us /= 1000;
}

// Before Linux 5.18, memory.stat lists only the parts of the kernel's memory.
Count SumOfKernelParts(FileText memory_stat) {
  Count sum;
  for (const char* key : {"kernel_stack", "pagetables", "percpu", "slab"}) {
    if (const Count bytes = Plausible(PickCount(memory_stat, key))) sum = sum.value_or(0) + *bytes;
  }
  return sum;
}

}  // namespace

Count CgroupUse::WorkingSetBytes() const {
  if (!usage_bytes || !inactive_file_bytes) return std::nullopt;
  return std::max<int64_t>(0, *usage_bytes - *inactive_file_bytes);
}

CgroupUse CgroupUseReader::ReadSigns(bool with_disks) {
  CgroupUse use;
  const CgroupPlace cpu = mounts_.PlaceOf(Controller::kCpuAcct, paths_);
  if (cpu.is_v2()) {
    PickCounts(Text(kCpuUsage, cpu, "cpu.stat"), {{"usage_usec", &use.cpu_us},
                                                  {"system_usec", &use.system_us},
                                                  {"nr_periods", &use.periods},
                                                  {"nr_throttled", &use.throttled_periods},
                                                  {"throttled_usec", &use.throttled_us}});
  } else if (const Count cpu_ns = ParseCount(Text(kCpuUsage, cpu, "cpuacct.usage"))) {
    use.cpu_us = *cpu_ns / 1000;
  }
  const CgroupPlace memory = mounts_.PlaceOf(Controller::kMemory, paths_);
  use.usage_bytes = ParseCount(
      Text(kMemoryUsage, memory, memory.is_v2() ? "memory.current" : "memory.usage_in_bytes"));
  if (with_disks) use.disks = ReadDisks();
  return use;
}

void CgroupUseReader::ReadDetails(CgroupUse& use) {
  ReadThrottlingV1(use);
  if (!payload_child_.empty()) ReadPayloadThrottling(use);
  const CgroupPlace memory = mounts_.PlaceOf(Controller::kMemory, paths_);
  use.peak_bytes = ParseCount(
      Text(kMemoryPeak, memory, memory.is_v2() ? "memory.peak" : "memory.max_usage_in_bytes"));
  ReadMemoryEvents(use);
  const CgroupPlace unified = mounts_.PlaceOf(Controller::kUnified, paths_);
  const auto read_stall = [&](Count& stall_us, File file, std::string_view name) {
    if (!stall_us) stall_us = ParseStallUs(Text(file, unified, name));
  };
  read_stall(use.cpu_stall_us, kCpuPressure, "cpu.pressure");
  read_stall(use.memory_stall_us, kMemoryPressure, "memory.pressure");
  read_stall(use.io_stall_us, kIoPressure, "io.pressure");
  const CgroupPlace pids = mounts_.PlaceOf(Controller::kPids, paths_);
  use.pids = ParseCount(Text(kPids, pids, "pids.current"));
  if (!use.forks_refused) use.forks_refused = PickCount(ReadUnkept(pids, "pids.events"), "max");
}

void CgroupUseReader::ReadBreakdown(CgroupUse& use) {
  const CgroupPlace memory = mounts_.PlaceOf(Controller::kMemory, paths_);
  memory.is_v2() ? ReadMemoryStatV2(memory, use) : ReadMemoryStatV1(memory, use);
  if (const CgroupPlace place = mounts_.PlaceOf(Controller::kCpuAcct, paths_); !place.is_v2()) {
    constexpr int64_t kTickUs = kClockTickMs * 1000;
    const Count system_ticks = PickCount(Text(kCpuModes, place, "cpuacct.stat"), "system");
    if (system_ticks && *system_ticks < INT64_MAX / kTickUs)
      use.system_us = *system_ticks * kTickUs;
  }
}

void CgroupUseReader::CopyBreakdown(const CgroupUse& earlier, CgroupUse& use) const {
  for (const auto part :
       {&CgroupUse::inactive_file_bytes, &CgroupUse::anon_bytes, &CgroupUse::file_bytes,
        &CgroupUse::shmem_bytes, &CgroupUse::kernel_bytes, &CgroupUse::kernel_reclaimable_bytes,
        &CgroupUse::major_faults, &CgroupUse::refaults, &CgroupUse::swap_bytes,
        &CgroupUse::ancestors_limit_bytes}) {
    use.*part = earlier.*part;
  }
  if (!mounts_.PlaceOf(Controller::kCpuAcct, paths_).is_v2()) use.system_us = earlier.system_us;
}

// On v2 it comes with the CPU time.
void CgroupUseReader::ReadThrottlingV1(CgroupUse& use) {
  const CgroupPlace quota = mounts_.PlaceOf(Controller::kCpu, paths_);
  if (quota.is_v2() && mounts_.PlaceOf(Controller::kCpuAcct, paths_).is_v2()) return;
  PickThrottling(Text(kCpuStat, quota, "cpu.stat"), quota, use);
}

// The kernel counts periods only in the cgroup that has the quota, and not in those above it.
void CgroupUseReader::ReadPayloadThrottling(CgroupUse& use) {
  const CgroupPlace quota = mounts_.PlaceOf(Controller::kCpu, paths_);
  const std::string payload = ChildOf(quota.folder, payload_child_);
  CgroupUse child;
  PickThrottling(Text(kPayloadCpuStat, {quota.hierarchy, payload}, "cpu.stat"), quota, child);
  for (const auto count :
       {&CgroupUse::periods, &CgroupUse::throttled_periods, &CgroupUse::throttled_us}) {
    use.*count = std::max(use.*count, child.*count);
  }
}

void CgroupUseReader::ReadMemoryStatV1(const CgroupPlace& place, CgroupUse& use) {
  const FileText stat = Text(kMemoryStat, place, "memory.stat");
  PickCounts(stat, {{"hierarchical_memory_limit", &use.ancestors_limit_bytes},
                    {"total_cache", &use.file_bytes},
                    {"total_rss", &use.anon_bytes},
                    {"total_shmem", &use.shmem_bytes},
                    {"total_workingset_refault_file", &use.refaults},
                    {"total_swap", &use.swap_bytes},
                    {"total_pgmajfault", &use.major_faults},
                    {"total_inactive_file", &use.inactive_file_bytes}});
  if (stat && stat->find("total_") == std::string_view::npos) {
    PickCounts(stat, {{"cache", &use.file_bytes},
                      {"rss", &use.anon_bytes},
                      {"shmem", &use.shmem_bytes},
                      {"swap", &use.swap_bytes},
                      {"pgmajfault", &use.major_faults},
                      {"inactive_file", &use.inactive_file_bytes}});
  }
  // The kernel's memory is most of the usage that is neither heap nor cache, so that tells of a
  // change.
  const auto bytes = [](Count count) { return static_cast<double>(count.value_or(0)); };
  const double rest_bytes = bytes(use.usage_bytes) - bytes(use.anon_bytes) - bytes(use.file_bytes);
  if (!use.kernel_bytes ||
      std::abs(rest_bytes - rest_at_kernel_read_bytes_) >= kLargestUnseenKernelBytes) {
    use.kernel_bytes = ParseCount(ReadUnkept(place, "memory.kmem.usage_in_bytes"));
    rest_at_kernel_read_bytes_ = rest_bytes;
  }
}

void CgroupUseReader::ReadMemoryStatV2(const CgroupPlace& place, CgroupUse& use) {
  const FileText stat = Text(kMemoryStat, place, "memory.stat");
  Count socket_bytes;
  use.kernel_bytes.reset();
  PickCounts(stat, {{"anon", &use.anon_bytes},
                    {"file", &use.file_bytes},
                    {"kernel", &use.kernel_bytes},
                    {"sock", &socket_bytes},
                    {"shmem", &use.shmem_bytes},
                    {"inactive_file", &use.inactive_file_bytes},
                    {"slab_reclaimable", &use.kernel_reclaimable_bytes},
                    {"workingset_refault_file", &use.refaults},
                    {"pgmajfault", &use.major_faults}});
  if (!use.refaults) use.refaults = PickCount(stat, "workingset_refault");  // Before Linux 5.9.
  if (!use.kernel_bytes) use.kernel_bytes = SumOfKernelParts(stat);
  if (use.kernel_bytes) *use.kernel_bytes += socket_bytes.value_or(0);
  use.swap_bytes = ParseCount(Text(kSwap, place, "memory.swap.current"));
}

void CgroupUseReader::ReadMemoryEvents(CgroupUse& use) {
  const CgroupPlace place = mounts_.PlaceOf(Controller::kMemory, paths_);
  if (!place.is_v2()) {
    if (use.oom_kills) return;
    use.oom_kills = PickCount(Text(kMemoryEvents, place, "memory.oom_control"), "oom_kill");
    if (!use.oom_kills) return;
    for (const auto& [inode, kills] : child_oom_kills_) *use.oom_kills += kills;
    return;
  }
  if (use.oom_kills && use.high_events) return;
  const FileText events = Text(kMemoryEvents, place, "memory.events");
  use.high_events = PickCount(events, "high");
  if (!use.oom_kills) PickCounts(events, {{"oom", &use.limit_ooms}, {"oom_kill", &use.oom_kills}});
}

Traffic CgroupUseReader::ReadDisks() {
  const CgroupPlace place = mounts_.PlaceOf(Controller::kBlkio, paths_);
  if (place.is_v2()) return ParseIoStat(Text(kDisks, place, "io.stat"));
  const FileText recursive = Text(kDisks, place, "blkio.throttle.io_service_bytes_recursive");
  return ParseBlkioBytes(recursive ? recursive
                                   : Text(kFlatDisks, place, "blkio.throttle.io_service_bytes"));
}

void CgroupUseReader::CountChildOomKills() {
  const CgroupPlace place = mounts_.PlaceOf(Controller::kMemory, paths_);
  if (place.hierarchy == nullptr || place.is_v2()) return;
  CountOomKillsBeneath(place.hierarchy->root, std::string(place.folder));
}

void CgroupUseReader::CountOomKillsBeneath(const Directory& root, const std::string& folder) {
  std::ignore = root.ForEachFolder(folder, [&](std::string_view name, uint64_t inode) {
    const std::string child = ChildOf(folder, name);
    const int64_t kills =
        PickCount(root.Read(child + "/memory.oom_control"), "oom_kill").value_or(0);
    if (kills > 0 && kills < INT32_MAX) child_oom_kills_[inode] = kills;
    CountOomKillsBeneath(root, child);
  });
}

void CgroupUseReader::Reset() {
  for (KeptFile& file : files_) file.Release();
}

bool KillsWholeGroup(const CgroupMounts& mounts, const CgroupPaths& paths) {
  const CgroupPlace place = mounts.PlaceOf(Controller::kMemory, paths);
  if (!place.is_v2()) return false;
  const Directory cgroup = place.hierarchy->root.Below(place.folder);
  return ParseCount(cgroup.Read("memory.oom.group")) == 1 ||
         PickCount(cgroup.Read("memory.events"), "oom_group_kill") > 0;
}

bool CountsDiskBytes(const CgroupMounts& mounts) {
  const std::optional<size_t> index = mounts.IndexOf(Controller::kBlkio);
  if (!index) return true;
  const Traffic at_root =
      ParseBlkioBytes(mounts.hierarchies()[*index].root.Read("blkio.throttle.io_service_bytes"));
  return !at_root || !at_root->empty();
}

}  // namespace headroom
