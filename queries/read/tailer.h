#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "queries/read/file_reader.h"

namespace headroom {

// A container or node as of its latest sample.
struct TailedSeries {
  Sample sample;
  // Of the rates and counts, since it was first recorded. They never fall, and depend neither
  // on when the tailer started nor on what retention has removed.
  Amounts totals;
  int64_t version = 0;
  int64_t tick = 0;
  int64_t unix_ms = 0;
  int64_t node = 0;
  bool by_recorder = false;  // As against `run`, `watch` or an import.
  bool gone = false;         // It has ended, and is kept a while for its OOM kills.
  MetricSet known_before;    // Of the totals, as far as this tailer saw.

  // Whether all that a metric has gained is in the latest sample, the first to know it.
  [[nodiscard]] bool BeginsToCount(Metric metric) const {
    return !gone && !known_before.Has(metric) && totals.Get(metric) == sample.amounts.Get(metric);
  }
};

struct TailedNode {
  TailedSeries use;
  int64_t newest_ms = 0;  // Of its ticks, which need not all have a sample of the node.
  // The recorder's latest tick; without a recorder, anyone's.
  RecorderTick beat;
  // The recorder's latest, but with the skipped and dropped ticks summed since the tailer started.
  std::optional<Health> health;
};

// Goes through a file's ticks in the order of their writing, and turns their differences back into
// counters. The file need not stay open between calls. After a call that
// threw, begin again.
class Tailer {
 public:
  // How long a container's OOM kills stay in view after its end.
  static constexpr int64_t kLingerMs = 5 * kMinuteMs;

  // As things stood after this tick, which is 0 for before the first.
  Tailer(FileReader& file, const TickMark& after);

  // Takes in one more tick; false if there is none.
  bool Step(FileReader& file);

  [[nodiscard]] const TickMark& latest() const { return latest_; }
  // By row id.
  [[nodiscard]] const std::map<int64_t, TailedSeries>& containers() const { return containers_; }
  [[nodiscard]] const std::map<int64_t, TailedNode>& nodes() const { return nodes_; }

 private:
  void TakeSamples(FileReader& file, Subject subject, const StoredTick& tick);
  void NoteAbsences(FileReader& file, const StoredTick& tick);

  TickMark latest_;
  std::optional<RecorderTick> recorder_tick_;
  std::map<int64_t, TailedSeries> containers_;
  std::map<int64_t, TailedNode> nodes_;
};

}  // namespace headroom
