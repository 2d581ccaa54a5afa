#include "recorder/store/tick_writer.h"

#include <algorithm>

#include "schema/db/sample_row.h"

namespace headroom {

void TickWriter::Append(const Batch& batch, int64_t sealed_tick) {
  const NodeRegister::Entry& node = nodes_.Enter(batch);
  TickRow tick{.unix_ms = batch.time.unix_ms, .node = node.row};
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
    if (!observation.ending || !observation.sample) continue;
    containers_.Record(batch, {observation.identity, observation.limits, observation.sample}, tick,
                       sealed_tick);
  }
  for (const Event& event : batch.events) {
    InsertEvent(db_, {tick.id, event.unix_ms.value_or(tick.unix_ms), tick.node},
                containers_.RowOf(event.container_id), event.kind, event.detail);
  }
  record(true);
  containers_.EndMissing(batch, tick);
  if (batch.node_sample) {
    SampleRow row{node.row, node.spell.value_or(0), *batch.node_sample};
    containers_.AddSums(row.sample);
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
