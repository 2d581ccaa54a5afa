#pragma once

#include <cstdint>
#include <vector>

#include "recorder/collect/counter.h"
#include "recorder/collect/over_limit.h"
#include "recorder/collect/process_lister.h"
#include "recorder/sources/process_tree.h"

namespace headroom {

// One process tree from tick to tick: turns its scans into samples, and holds it to its limits.
class TreeSeries {
 public:
  struct Taken {
    Sample sample;  // With no levels but the peak, once all members have exited.
    std::vector<Crossing> crossings;
    bool is_alive = false;
    std::shared_ptr<const ProcessList> processes;  // Null unless a list is due.
  };

  // The first sample reaches back to `since_us` on the monotonic clock.
  TreeSeries(const Directory& proc, TreeOptions options, int64_t since_us);

  Taken Take(const ProcessTable& table, const Instant& now, int64_t nominal_ms,
             const Limits& limits, const ReapedUse& reaped = {});
  std::vector<Crossing> Close(const Instant& now) { return rule_.Close(now); }

  [[nodiscard]] const ProcessTree& tree() const { return tree_; }

 private:
  ProcessTree tree_;
  IntervalMeter interval_;
  OverLimitRule rule_;
  ProcessLister lister_;
  int64_t minute_ = 0;  // Since boot, at the latest sample.
  double peak_bytes_ = 0;
};

}  // namespace headroom
