#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/store/rollup_writer.h"

namespace headroom {

// Folds raw ticks into the rollups in the order in which they were written. The cursor is committed
// with the rows, so no crash counts a tick twice. Drop the roller when a step fails.
class Roller {
 public:
  explicit Roller(Connection& db);

  // A bounded piece of work; false when there was none. A tick is due once its five minutes are
  // over, or at once if its time is at or before `urgent_ms`.
  bool Step(int64_t urgent_ms);
  // The last tick that it has read.
  [[nodiscard]] int64_t sealed_tick() const { return read_tick_; }

 private:
  struct RawTick {
    int64_t id = 0;
    int64_t unix_ms = 0;
    int64_t node = 0;
    int64_t covered_ms = 0;
  };
  // Consecutive ticks of one bucket.
  struct Run {
    BucketDelta delta;
    std::vector<std::pair<int64_t, Window>> coverage;  // By node.
    int64_t last_tick = 0;
  };

  std::optional<RawTick> NextDueTick(int64_t newest_ms, int64_t urgent_ms);
  int64_t Read(const RawTick& tick, Run& run, DenominatorCache& denominator_cache);
  void Commit(std::vector<Run> runs);

  Connection& db_;
  int64_t read_tick_;
  std::optional<Run> open_;
};

}  // namespace headroom
