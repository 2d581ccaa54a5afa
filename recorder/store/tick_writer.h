#pragma once

#include <cstdint>

#include "recorder/store/container_register.h"
#include "recorder/store/node_register.h"
#include "recorder/store/reservation_register.h"
#include "recorder/store/timeline.h"

namespace headroom {

// Appends batches, within the caller's transaction. Drop it when one fails: it caches what it
// wrote.
class TickWriter {
 public:
  explicit TickWriter(Connection& db)
      : db_(db),
        timeline_(db),
        nodes_(db),
        containers_(db, timeline_.last_recorder_ms()),
        reservations_(db) {}

  // Samples up to `sealed_tick` are in the rollups, and may no longer be changed.
  void Append(const Batch& batch, int64_t sealed_tick);

 private:
  void InsertTick(const Batch& batch, TickRow& tick);

  Connection& db_;
  Timeline timeline_;
  NodeRegister nodes_;
  ContainerRegister containers_;
  ReservationRegister reservations_;
};

}  // namespace headroom
