#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "recorder/collect/lazy_reads.h"
#include "recorder/sources/cgroup_use.h"
#include "recorder/sources/disk_stack.h"
#include "schema/model/metric.h"

namespace headroom {

// What the readings of all cgroups share at one tick.
struct UseContext {
  DiskStack& disks;
  bool counts_disk_bytes = true;
  Amounts host_gains;  // The node's sample at this tick, with the last tick's OOM kills added.
  // A cgroup is read again until it is known to rest. For those that have not stirred since they
  // were prepared, a tick does only so many of these second looks.
  int64_t second_looks_left = 0;
};

// One cgroup's use, read only from the files that can have changed.
class LazyUse {
 public:
  struct Wish {
    bool in_full = false;
    bool with_breakdown = false;  // Unless it rests.
    std::optional<double> pids_limit;
  };

  // As for CgroupUseReader. The context must outlive it too.
  LazyUse(const CgroupMounts& mounts, const CgroupPaths& paths, DescriptorBudget& budget,
          std::string_view payload_child, UseContext& context)
      : reader_(mounts, paths, budget, payload_child), context_(context) {}

  // Opens the files that are read at every tick.
  void OpenSigns() { reader_.ReadSigns(context_.counts_disk_bytes); }
  // Reads it in full, so that the first tick need not.
  void Prepare(int64_t monotonic_ms);
  // Nothing while the cgroup rests, so that the latest reading stands.
  std::optional<CgroupUse> Read(const Wish& wish);
  void Accept(CgroupUse reading, int64_t monotonic_ms);
  [[nodiscard]] const CgroupUse& latest() const { return latest_; }

  // Its counter of kills as it stands now.
  Count ReadOomKills();
  // Call it when the cgroup's paths change.
  void Reset() { reader_.Reset(); }

 private:
  void CopyUnmovedCounters(const Wish& wish, CgroupUse& use) const;
  [[nodiscard]] bool MayBreakdownHaveMoved(const CgroupUse& use) const;

  CgroupUseReader reader_;
  UseContext& context_;
  CgroupUse latest_;
  IdleDetector idle_detector_;
  bool has_reading_ = false;
  bool is_as_prepared_ = false;
  int64_t cpu_at_breakdown_us_ = 0;
  int64_t usage_at_breakdown_bytes_ = 0;
};

}  // namespace headroom
