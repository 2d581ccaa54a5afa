#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/limits.h"

namespace headroom {

// A run that was going on at the earlier recorder's last tick.
struct OpenRun {
  std::string container_id;
  std::string cgroup;  // With its leading slash.
  std::optional<int64_t> pid;
  Limits limits;
};

// Where the earlier recorder stopped, so that the next one neither repeats nor misses anything.
struct Resumption {
  std::optional<int64_t> newest_sample_ms;  // `run` and `watch` write samples too.
  std::optional<int64_t> last_tick_ms;
  std::string boot_id;
  std::optional<int64_t> kernel_log_sequence;  // Absent if it could not read the log.
  std::vector<OpenRun> open_runs;
};

}  // namespace headroom
