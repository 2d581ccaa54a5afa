#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "recorder/sources/cgroup_file.h"
#include "recorder/sources/traffic.h"

namespace headroom {

// A cgroup's levels and counters at one instant, its children's included, alike for v1 and v2.
struct CgroupUse {
  Count cpu_us;
  Count system_us;
  Count periods;
  Count throttled_periods;
  Count throttled_us;
  Count usage_bytes;
  Count inactive_file_bytes;
  Count anon_bytes;
  Count file_bytes;
  Count shmem_bytes;
  Count kernel_bytes;
  Count kernel_reclaimable_bytes;  // v2 only.
  Count major_faults;
  Count refaults;
  Count high_events;  // v2 only.
  Count swap_bytes;
  Count peak_bytes;
  Count ancestors_limit_bytes;  // v1 only: the least memory limit above it, even out of sight.
  Count oom_kills;
  Count limit_ooms;  // v2 only: times that its own limit, or a child's, could not be kept.
  Count cpu_stall_us;
  Count memory_stall_us;
  Count io_stall_us;
  Count pids;
  Count forks_refused;
  Traffic disks;

  [[nodiscard]] Count WorkingSetBytes() const;
  bool operator==(const CgroupUse&) const = default;
};

class CgroupUseReader {
 public:
  // The first three must outlive the reader. Call Reset when the paths change. `payload_child`
  // names a child cgroup whose limits are the container's own, if there is one.
  CgroupUseReader(const CgroupMounts& mounts, const CgroupPaths& paths, DescriptorBudget& budget,
                  std::string_view payload_child)
      : mounts_(mounts), paths_(paths), budget_(budget), payload_child_(payload_child) {}

  // The few cheap figures that show whether a cgroup has stirred: CPU time, memory usage and disks.
  CgroupUse ReadSigns(bool with_disks);
  // Adds all else but the breakdown. Counts of events and stall times that `use` already has are
  // not read.
  void ReadDetails(CgroupUse& use);
  // Adds what memory and CPU time consist of: memory.stat, swap, and v1's system time. v1's kernel
  // memory is read only if `use` lacks it or it may have moved.
  void ReadBreakdown(CgroupUse& use);
  // Adds the same from an earlier reading.
  void CopyBreakdown(const CgroupUse& earlier, CgroupUse& use) const;
  // v1 counts a kill only in the victim's own cgroup. This looks through those beneath, which is
  // worth it only when the host has had a kill; the next reading includes what it finds.
  void CountChildOomKills();
  void Reset();

 private:
  enum File : uint8_t {
    kCpuUsage,
    kMemoryUsage,
    kDisks,
    kFlatDisks,  // The last of the signs.
    kCpuModes,
    kCpuStat,
    kPayloadCpuStat,
    kMemoryStat,
    kMemoryPeak,
    kMemoryEvents,
    kSwap,
    kCpuPressure,
    kMemoryPressure,
    kIoPressure,
    kPids,
    kFileCount
  };

  FileText Text(File file, const CgroupPlace& place, std::string_view name) {
    return ReadCgroupFile(files_[file], place, name, budget_,
                          file <= kFlatDisks ? KeptFile::Rank::kFirst : KeptFile::Rank::kSecond);
  }
  void ReadThrottlingV1(CgroupUse& use);
  void ReadPayloadThrottling(CgroupUse& use);
  void ReadMemoryEvents(CgroupUse& use);
  void ReadMemoryStatV1(const CgroupPlace& place, CgroupUse& use);
  void ReadMemoryStatV2(const CgroupPlace& place, CgroupUse& use);
  Traffic ReadDisks();
  void CountOomKillsBeneath(const Directory& root, const std::string& folder);

  const CgroupMounts& mounts_;
  const CgroupPaths& paths_;
  DescriptorBudget& budget_;
  std::string payload_child_;
  std::array<KeptFile, kFileCount> files_;
  std::map<uint64_t, int64_t> child_oom_kills_;  // By inode; a removed child's still count.
  double rest_at_kernel_read_bytes_ = 0;
};

// Whether an OOM kill in this cgroup takes all of its processes, as the kubelet arranges on v2.
bool KillsWholeGroup(const CgroupMounts& mounts, const CgroupPaths& paths);

// Whether cgroup v1 counts disk bytes at all: recent kernels do only for throttled devices.
bool CountsDiskBytes(const CgroupMounts& mounts);

}  // namespace headroom
