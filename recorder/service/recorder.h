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

// All are called on the collector's thread.
struct RecorderHooks {
  // The file is open and the signals are blocked, so other threads may start.
  std::function<void()> on_start;
  // On SIGHUP: the new options, for the same database. It may throw.
  std::function<RecorderOptions()> reload;
  // Once those are in force.
  std::function<void()> on_reload;
  // Before the last flush.
  std::function<void()> on_stop;
};

// Records until SIGTERM, SIGINT or the end of the duration, and flushes. The calling thread is the
// collector, and must be the only thread so far. Throws Error before changing anything if it cannot
// start.
void Record(RecorderOptions options, const RecorderHooks& hooks);

}  // namespace headroom
