#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "recorder/store/event_log.h"
#include "schema/model/batch.h"

namespace headroom {

// The rows of what pods hold beyond their running containers. It caches the open rows, so drop it
// when a transaction fails.
class ReservationRegister {
 public:
  explicit ReservationRegister(Connection& db);

  // Takes a recorder's batch. A change dates from the previous tick, as a container's start and end
  // do, so that the two always add up to the pod's request.
  void Follow(const Batch& batch, const TickRow& tick, std::optional<int64_t> previous_tick_ms);
  [[nodiscard]] Allocation Sum() const;

 private:
  struct OpenRow {
    int64_t row = 0;
    int64_t node = 0;
    Reservation reservation;
  };

  Connection& db_;
  std::map<std::string, OpenRow> open_by_pod_;
};

}  // namespace headroom
