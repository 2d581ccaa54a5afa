#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "schema/model/batch.h"

namespace headroom {

// The part of an oom_kill event's detail that every such event has.
struct OomKill {
  int64_t kills = 1;       // A group kill is one, however many processes it took.
  std::string_view limit;  // Whose limit was hit: own, parent or host. Empty if unknown.
  std::optional<double> memory_limit_bytes;
  bool inferred = false;
  // kernel_log, own_counter, parent_counter, host_counter or runtime.
  std::string_view evidence;
};

// Without a container_id, it is an event of the node.
Event OomEvent(const std::string& container_id, const OomKill& kill);

}  // namespace headroom
