#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "recorder/ingest/staged_row.h"
#include "recorder/store/rollup_writer.h"
#include "schema/db/sample_row.h"

namespace headroom {

// Writes imported samples of containers, or of nodes, in order of time: their ticks, their rollups
// and their nodes' coverage. Of a summary it writes only the hours and days.
class TickLoader {
 public:
  struct Entry {
    int64_t node = 0;
    int64_t from_ms = 0;  // The start of the time that it accounts for.
    int64_t step_ms = 0;  // The usual time between its series' samples.
    SampleRow row;
  };

  TickLoader(Connection& db, Subject subject, bool is_summary)
      : db_(db), subject_(subject), is_summary_(is_summary), samples_(db, subject), rollups_(db) {}

  void Add(const StagedRow& staged, Entry entry, const Denominators& denominators);
  void Finish();
  // Its keys are the nodes that got samples.
  [[nodiscard]] const std::map<int64_t, Window>& coverage() const { return coverage_; }

 private:
  struct LastTick {
    int64_t unix_ms = 0;
    int64_t step_ms = 0;
  };

  Summary& GainOf(int64_t series_id);
  void Cover(int64_t node, int64_t from_ms);
  int64_t InsertTick(int64_t node, int64_t unix_ms, int64_t covered_ms, int64_t step_ms);
  void WriteTicks();
  void WriteTick(std::span<const Entry*> of_one_node);
  void WriteBucket();
  void WriteFiveMinutes();

  Connection& db_;
  Subject subject_;
  bool is_summary_;
  int64_t unix_ms_ = 0;
  std::vector<Entry> waiting_;  // The samples of that time.
  std::vector<const Entry*> in_order_;
  SampleBatch samples_;
  BucketDelta delta_;
  RollupWriter rollups_;
  std::map<int64_t, Window> coverage_;      // Each node's latest span, which is not written yet.
  std::map<int64_t, LastTick> last_ticks_;  // Of a summary's hour, by node.
};

}  // namespace headroom
