#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "recorder/collect/options.h"
#include "schema/model/retention_policy.h"

namespace headroom {

struct RecorderOptions {
  std::filesystem::path database;
  std::optional<int64_t> duration_ms;
  CollectorOptions collector;
  RetentionPolicy retention;
};

// Records until SIGTERM, SIGINT or the end of the duration, and flushes. The calling thread is the
// collector, and must be the only thread so far. On SIGHUP it takes new options from `reload`,
// which may throw. Throws Error before changing anything if it cannot start.
void Record(RecorderOptions options, const std::function<RecorderOptions()>& reload);

}  // namespace headroom
