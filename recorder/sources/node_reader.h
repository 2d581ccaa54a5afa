#pragma once

#include <string>

#include "recorder/os/directory.h"
#include "recorder/sources/disk_stack.h"
#include "recorder/sources/link_stack.h"
#include "recorder/sources/parse.h"

namespace headroom {

struct NodeMemory {
  Count total_bytes;  // Less reserved huge pages and bad pages, which no container can have.
  Count used_bytes;
  Count swap_used_bytes;
};
NodeMemory ParseMemInfo(FileText text);

// The machine's levels and counters at one instant.
struct NodeReading {
  Count cpus;
  Count busy_us;
  Count system_us;
  Count steal_us;
  NodeMemory memory;
  Count cpu_stall_us;
  Count memory_stall_us;
  Count io_stall_us;
  Count oom_kills;
  Traffic disks;
  Traffic network;  // Only its lowest layer.
  Traffic links;    // All of them.
};

class NodeReader {
 public:
  explicit NodeReader(const Directory& host_root)
      : root_(host_root), disks_(host_root), links_(host_root) {}

  NodeReading Read();
  // Up to date as of the latest Read.
  DiskStack& disks() { return disks_; }

 private:
  Directory root_;
  DiskStack disks_;
  LinkStack links_;
};

// Empty when the host does not say.
std::string ReadBootId(const Directory& host_root);
std::string ReadHostName(const Directory& host_root);

}  // namespace headroom
