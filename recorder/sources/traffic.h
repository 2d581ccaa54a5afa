#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recorder/sources/parse.h"

namespace headroom {

// The byte counters of one disk (read, written) or one interface (received, sent).
struct DeviceBytes {
  std::string device;
  Count in_bytes;
  Count out_bytes;

  bool operator==(const DeviceBytes&) const = default;
};
using Traffic = std::optional<std::vector<DeviceBytes>>;

// Each skips a line that it cannot read. Disks are named MAJOR:MINOR.
Traffic ParseIoStat(FileText text);      // cgroup v2
Traffic ParseBlkioBytes(FileText text);  // cgroup v1
Traffic ParseNetDev(FileText text);      // Without the loopback.

struct DiskStat {
  std::string name;
  DeviceBytes bytes;
};
std::vector<DiskStat> ParseDiskStats(FileText text);

}  // namespace headroom
