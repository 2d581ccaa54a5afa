#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/identity.h"
#include "schema/model/limits.h"
#include "schema/model/metric.h"

namespace headroom {

// The three clocks at one instant. Only their differences tell a clock step from a suspend.
struct Instant {
  int64_t unix_ms = 0;
  int64_t monotonic_ms = 0;  // Stops during suspend. Rates use this.
  int64_t boot_ms = 0;       // Runs on during suspend.
};

struct Ending {
  std::optional<int64_t> exit_code;  // 128 + N for signal N.
  bool oom_killed = false;
  int64_t unsampled_oom_kills = 0;  // After its last sample, to which they are added.
};

// One container at one tick. It repeats the identity and limits (shared, so cheaply), which lets
// the writer work out starts and resizes by itself, whichever batches were lost before.
struct Observation {
  std::shared_ptr<const Identity> identity;  // Never null.
  std::shared_ptr<const Limits> limits;      // Never null when there is a sample.
  std::optional<Sample> sample;
  // May come with the last sample, or on later ticks as the runtime tells more.
  std::optional<Ending> ending;
};

struct Event {
  std::string kind;
  std::string container_id;  // Empty for an event of the node.
  std::vector<Field> detail;
  std::optional<int64_t> unix_ms;  // The batch's time when absent.
};

// The recorder's own figures at one tick.
struct Health {
  int64_t tick_duration_us = 0;
  int64_t skipped_ticks = 0;  // Grid points missed just before this tick.
  int64_t dropped_ticks = 0;  // Ticks that fell out of a full queue just before this one.
  int64_t queue_depth = 0;
  int64_t errors = 0;  // Failed writes since the recorder started.
  int64_t file_bytes = 0;
  int64_t wal_bytes = 0;
};

enum class Origin : uint8_t {
  kRecorder,  // Lists every container of the recorder: one that is missing has ended.
  kGuest,  // From `run` or `watch`: only its own containers, which end when it says or is silent.
};

// One tick, which is stored whole or not at all.
struct Batch {
  Origin origin = Origin::kRecorder;
  Instant time;
  int64_t interval_ms = 0;  // The configured one; each sample has its measured one.
  std::string node;
  std::string boot_id;
  Capacity capacity;
  std::optional<Sample> node_sample;
  std::vector<Observation> containers;
  std::vector<Event> events;
  Health health;
};

}  // namespace headroom
