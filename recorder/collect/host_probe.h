#pragma once

#include <string>
#include <vector>

#include "recorder/collect/options.h"
#include "schema/model/batch.h"

namespace headroom {

// Something that the recorder reads, and whether this host has it.
struct Capability {
  std::string source;
  bool available = false;
  std::string detail;  // When it is missing: why, and what would bring it.
};

struct HostProbe {
  std::string cgroup_version;  // "none" leaves the rest empty.
  std::vector<Capability> capabilities;
  Batch batch;                         // What a tick would record.
  std::vector<std::string> unmatched;  // Cgroups with processes that no container takes in.
};

// Samples the host for a moment as `record` would, and stores nothing.
HostProbe ProbeHost(const CollectorOptions& options);

}  // namespace headroom
