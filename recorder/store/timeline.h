#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/store/event_log.h"
#include "schema/model/batch.h"

namespace headroom {

// Compares each tick with the one before, and records gaps, clock steps and leaps.
class Timeline {
 public:
  explicit Timeline(Connection& db);

  // Before the tick itself is inserted.
  void Account(const Batch& batch, const TickRow& tick);
  [[nodiscard]] std::optional<int64_t> last_recorder_ms() const;

 private:
  struct Previous {
    Instant time;
    std::string boot_id;
  };

  // Returns how far the wall clock was stepped, as far as can be told.
  int64_t Compare(const Previous& previous, const Batch& batch, const TickRow& tick);
  void NoteLeap(int64_t to_ms);

  Connection& db_;
  std::optional<Previous> previous_;  // The recorder's.
  std::optional<int64_t> last_written_ms_;
};

// The time at or before which data is `age_ms` old. Leaps of the clock do not count as age, so a
// clock that is a year ahead expires nothing early.
int64_t CutoffMs(Connection& db, int64_t newest_ms, int64_t age_ms);

}  // namespace headroom
