#include "recorder/store/tick_writer.h"

#include <algorithm>

#include "recorder/store/exit_reports.h"
#include "schema/db/sample_row.h"

namespace headroom {

void TickWriter::Append(const Batch& batch, int64_t sealed_tick) {
  const NodeRegister::Entry& node = nodes_.Enter(batch);
  TickRow tick{.unix_ms = batch.time.unix_ms, .node = node.row};
  if (batch.origin == Origin::kRecorder) {
    reservations_.Follow(batch, tick, timeline_.last_recorder_ms());
    db_.Run("UPDATE _file_state SET kernel_log_sequence = ?1 WHERE kernel_log_sequence IS NOT ?1",
            batch.kernel_log_sequence);
  }
  timeline_.Account(batch, tick);
  InsertTick(batch, tick);
  const auto record = [&](bool endings) {
    for (const Observation& observation : batch.containers) {
      if (observation.ending.has_value() == endings) {
        containers_.Record(batch, observation, tick, sealed_tick);
      }
    }
  };
  // Within a tick, events read in the order start, kill, exit.
  record(false);
  for (const Observation& observation : batch.containers) {
    if (observation.died_unsampled) containers_.StartUnsampled(observation, tick);
    if (!observation.ending || !observation.sample) continue;
    containers_.Record(batch,
                       {.identity = observation.identity,
                        .limits = observation.limits,
                        .sample = observation.sample,
                        .processes = observation.processes},
                       tick, sealed_tick);
  }
  for (const Event& event : batch.events) {
    InsertEvent(db_, {tick.id, event.unix_ms.value_or(tick.unix_ms), tick.node},
                containers_.RowOf(event.container_id), event);
  }
  record(true);
  containers_.EndMissing(batch, tick);
  ExitReports exit_reports(db_, tick, batch.interval_ms, sealed_tick);
  for (const ExitReport& report : batch.exit_reports) exit_reports.Apply(report);
  if (batch.node_sample) {
    SampleRow row{node.row, node.version.value_or(0), *batch.node_sample};
    containers_.AddSums(reservations_.Sum(), row.sample);
    InsertSample(db_, Subject::kNode, tick.id, row);
  }
}

void TickWriter::InsertTick(const Batch& batch, TickRow& tick) {
  int64_t covered_ms = batch.node_sample ? batch.node_sample->interval_ms : 0;
  for (const Observation& observation : batch.containers) {
    if (observation.sample) covered_ms = std::max(covered_ms, observation.sample->interval_ms);
  }
  Cursor insert = db_.Query(
      "INSERT INTO _tick (unix_ms, node, covered_ms, interval_ms, monotonic_ms, boot_ms,"
      " tick_duration_us, skipped_ticks, dropped_ticks, queue_depth, errors, file_bytes, wal_bytes)"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      tick.unix_ms, tick.node, covered_ms, batch.interval_ms);
  if (batch.origin == Origin::kRecorder) {
    const Health& health = batch.health;
    for (const int64_t figure :
         {batch.time.monotonic_ms, batch.time.boot_ms, health.tick_duration_us,
          health.skipped_ticks, health.dropped_ticks, health.queue_depth, health.errors,
          health.file_bytes, health.wal_bytes}) {
      insert.Bind(figure);
    }
  }
  insert.Next();
  tick.id = db_.last_insert_id();
}

}  // namespace headroom
