#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "queries/freshness.h"
#include "schema/model/batch.h"
#include "schema/model/time.h"

namespace headroom {

// A container or node as of its latest sample.
struct Followed {
  Sample sample;
  // Of the rates and counts, since it was first recorded. They never fall, whenever the following
  // began and whatever retention has removed.
  Amounts totals;
  int64_t spell = 0;
  int64_t tick = 0;
  int64_t unix_ms = 0;
  int64_t node = 0;
  bool by_recorder = false;   // As against `run`, `watch` or an import.
  bool gone = false;          // It has ended, and is kept a while for its OOM kills.
  uint64_t known_before = 0;  // Of the totals, as far as this follower saw.

  // Whether all that a metric has gained is in the latest sample, the first to know it.
  [[nodiscard]] bool BeginsToCount(Metric metric) const {
    return !gone && (known_before >> static_cast<size_t>(metric) & 1U) == 0 &&
           totals.Get(metric) == sample.amounts.Get(metric);
  }
};

struct FollowedNode {
  Followed use;
  int64_t newest_ms = 0;  // Of its ticks, which need not all have a sample of the node.
  // The recorder's latest tick; without a recorder, anyone's.
  RecorderTick beat;
  // The recorder's latest, but with the skipped and dropped ticks summed since the following began.
  std::optional<Health> health;
};

// Where a tick is in a file. The time tells it from a tick of another file with the same id.
struct TickMark {
  int64_t id = 0;
  int64_t unix_ms = 0;

  bool operator==(const TickMark&) const = default;
};
TickMark NewestTick(Connection& db);
// The tick itself. If it has expired or the file was replaced, the last that is no later.
TickMark FindTick(Connection& db, const TickMark& mark);

// Goes through a file's ticks in the order of their writing, and turns their differences back into
// counters. Each call needs a read transaction, and none is needed between calls. After a call that
// threw, begin again.
class Follower {
 public:
  // How long a container's OOM kills stay in view after its end.
  static constexpr int64_t kLingerMs = 5 * kMinuteMs;

  // As things stood after this tick, which is 0 for before the first.
  Follower(Connection& db, const TickMark& after);

  // Takes in one more tick; false if there is none.
  bool Step(Connection& db);

  [[nodiscard]] const TickMark& latest() const { return latest_; }
  // By row id.
  [[nodiscard]] const std::map<int64_t, Followed>& containers() const { return containers_; }
  [[nodiscard]] const std::map<int64_t, FollowedNode>& nodes() const { return nodes_; }

 private:
  struct Tick;

  static std::optional<Tick> TickAfter(Connection& db, int64_t id);
  void TakeSamples(Connection& db, Subject subject, const Tick& tick);
  void NoteAbsences(Connection& db, const Tick& tick);

  TickMark latest_;
  std::optional<RecorderTick> recorder_tick_;
  std::map<int64_t, Followed> containers_;
  std::map<int64_t, FollowedNode> nodes_;
};

}  // namespace headroom
