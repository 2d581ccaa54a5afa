#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/ending.h"
#include "schema/model/identity.h"
#include "schema/model/limits.h"
#include "schema/model/metric.h"
#include "schema/model/processes.h"

namespace headroom {

// The three clocks at one instant. Only their differences tell a clock step from a suspend.
struct Instant {
  int64_t unix_ms = 0;
  int64_t monotonic_ms = 0;  // Stops during suspend. Rates use this.
  int64_t boot_ms = 0;       // Runs on during suspend.
};

// One container at one tick. It repeats the identity and limits (shared, so cheaply), which lets
// the writer work out starts and resizes by itself, whichever batches were lost before.
struct Observation {
  std::shared_ptr<const Identity> identity;  // Never null.
  std::shared_ptr<const Limits> limits;      // Never null when there is a sample.
  std::optional<Sample> sample;
  // May come with the last sample. What becomes known later is an ExitReport.
  std::optional<Ending> ending;
  bool died_unsampled = false;     // It ended before its first sample, and is stored all the same.
  bool survived_oom_kill = false;  // It has lived on after losing a process to the OOM killer.
  bool is_being_set_up = false;  // Its program has not started, so a change of limits is no resize.
  std::shared_ptr<const ProcessList> processes;  // Only with some of its samples.
};

// What a runtime or a scheduler says of a run that has ended, however long ago.
struct ExitReport {
  // Without a container_id, it is the run with this runtime and runtime_id. Whatever it has of
  // name, workload, image and labels replaces what is on record.
  Identity identity;
  // Here `oom_killed` is the runtime's flag, which any kill during the run sets.
  Ending ending;
  // For a run that has no sample. Without them, one that is not on record is not added.
  std::optional<Limits> limits;
};

// What a scheduler holds for a pod, whether or not its containers run.
struct Reservation {
  std::string pod_uid;
  std::string name;      // NAMESPACE/POD
  std::string workload;  // NAMESPACE/OWNER
  Labels labels;
  double memory_bytes = 0;
  double cpu_cores = 0;

  bool operator==(const Reservation&) const = default;
};

// A process in the kernel's account of an OOM kill.
struct OomProcess {
  std::string name;
  int64_t pid = 0;
  std::optional<int64_t> rss_bytes;
};

struct Event {
  std::string kind;
  std::string container_id;  // Empty for an event of the node.
  std::vector<Field> detail;
  std::optional<int64_t> unix_ms;  // The batch's time when absent.
  // These two join the detail of an oom_kill.
  std::optional<OomProcess> victim;
  std::vector<OomProcess> tasks;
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
  kAgent,  // From `run` or `watch`: only its own containers, which end when it says or is silent.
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
  std::vector<ExitReport> exit_reports;
  std::vector<Reservation> reservations;  // Each less the allocations of its running containers.
  // The kills up to this record are in this batch or an earlier one. Absent without the log.
  std::optional<int64_t> kernel_log_sequence;
  Health health;
};

}  // namespace headroom
