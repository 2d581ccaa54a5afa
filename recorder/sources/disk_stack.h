#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "recorder/os/directory.h"
#include "recorder/sources/traffic.h"

namespace headroom {

// Which block devices lie on which. A write to LVM on RAID is counted at all three layers; only
// the lowest is kept, which is what the hardware did.
class DiskStack {
 public:
  explicit DiskStack(const Directory& host_root) : sys_(host_root.Below("sys")) {}

  // Takes this tick's /proc/diskstats, and returns its whole, real disks.
  Traffic Update(const std::vector<DiskStat>& disks);
  // Drops from a cgroup's list each device that lies on another in the list.
  void KeepLowestLayer(std::vector<DeviceBytes>& devices);

 private:
  struct Placement {
    bool is_partition = false;
    bool is_stacked = false;
    bool beneath_is_known = true;   // False when only its name says that it is stacked.
    std::set<std::string> beneath;  // Device numbers, at any depth.
  };

  const Placement& PlacementOf(const std::string& device);
  void AddBeneath(const std::string& folder, int depth, std::set<std::string>& beneath) const;
  [[nodiscard]] std::string WholeDiskOf(const std::string& name) const;

  Directory sys_;
  std::map<std::string, std::string> name_of_;  // By device number.
  std::map<std::string, std::string> number_of_;
  std::map<std::string, Placement> placements_;
};

}  // namespace headroom
