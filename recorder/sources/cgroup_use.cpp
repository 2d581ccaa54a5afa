#include "recorder/sources/cgroup_use.h"

#include <algorithm>

#include "recorder/sources/process_stat.h"

namespace headroom {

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
                                                  {"nr_throttled", &use.throttled_periods}});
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
  ReadCpuV1(use);
  const CgroupPlace memory = mounts_.PlaceOf(Controller::kMemory, paths_);
  memory.is_v2() ? ReadMemoryV2(memory, use) : ReadMemoryV1(memory, use);
  const CgroupPlace unified = mounts_.PlaceOf(Controller::kUnified, paths_);
  const auto read_stall = [&](Count& stall_us, File file, std::string_view name) {
    if (!stall_us) stall_us = ParseStallUs(Text(file, unified, name));
  };
  read_stall(use.cpu_stall_us, kCpuPressure, "cpu.pressure");
  read_stall(use.memory_stall_us, kMemoryPressure, "memory.pressure");
  read_stall(use.io_stall_us, kIoPressure, "io.pressure");
  use.pids = ParseCount(Text(kPids, mounts_.PlaceOf(Controller::kPids, paths_), "pids.current"));
}

// On v2 all of this comes with the CPU time.
void CgroupUseReader::ReadCpuV1(CgroupUse& use) {
  if (const CgroupPlace place = mounts_.PlaceOf(Controller::kCpuAcct, paths_); !place.is_v2()) {
    constexpr int64_t kTickUs = kClockTickMs * 1000;
    const Count system_ticks = PickCount(Text(kCpuModes, place, "cpuacct.stat"), "system");
    if (system_ticks && *system_ticks < INT64_MAX / kTickUs)
      use.system_us = *system_ticks * kTickUs;
  }
  const CgroupPlace quota = mounts_.PlaceOf(Controller::kCpu, paths_);
  if (quota.is_v2() && mounts_.PlaceOf(Controller::kCpuAcct, paths_).is_v2()) return;
  PickCounts(Text(kCpuStat, quota, "cpu.stat"),
             {{"nr_periods", &use.periods}, {"nr_throttled", &use.throttled_periods}});
}

void CgroupUseReader::ReadMemoryV1(const CgroupPlace& place, CgroupUse& use) {
  const FileText stat = Text(kMemoryStat, place, "memory.stat");
  PickCounts(stat, {{"hierarchical_memory_limit", &use.ancestors_limit_bytes},
                    {"total_cache", &use.file_bytes},
                    {"total_rss", &use.anon_bytes},
                    {"total_swap", &use.swap_bytes},
                    {"total_inactive_file", &use.inactive_file_bytes}});
  if (stat && stat->find("total_") == std::string_view::npos) {
    PickCounts(stat, {{"cache", &use.file_bytes},
                      {"rss", &use.anon_bytes},
                      {"swap", &use.swap_bytes},
                      {"inactive_file", &use.inactive_file_bytes}});
  }
  use.peak_bytes = ParseCount(Text(kMemoryPeak, place, "memory.max_usage_in_bytes"));
  if (use.oom_kills) return;
  use.oom_kills = PickCount(Text(kMemoryEvents, place, "memory.oom_control"), "oom_kill");
  if (use.oom_kills) {
    for (const auto& [inode, kills] : child_oom_kills_) *use.oom_kills += kills;
  }
}

void CgroupUseReader::ReadMemoryV2(const CgroupPlace& place, CgroupUse& use) {
  PickCounts(Text(kMemoryStat, place, "memory.stat"),
             {{"anon", &use.anon_bytes},
              {"file", &use.file_bytes},
              {"inactive_file", &use.inactive_file_bytes}});
  use.swap_bytes = ParseCount(Text(kSwap, place, "memory.swap.current"));
  use.peak_bytes = ParseCount(Text(kMemoryPeak, place, "memory.peak"));
  if (use.oom_kills) return;
  PickCounts(Text(kMemoryEvents, place, "memory.events"),
             {{"oom", &use.limit_ooms}, {"oom_kill", &use.oom_kills}});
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

bool CountsDiskBytes(const CgroupMounts& mounts) {
  const std::optional<size_t> index = mounts.IndexOf(Controller::kBlkio);
  if (!index) return true;
  const Traffic at_root =
      ParseBlkioBytes(mounts.hierarchies()[*index].root.Read("blkio.throttle.io_service_bytes"));
  return !at_root || !at_root->empty();
}

}  // namespace headroom
