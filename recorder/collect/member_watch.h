#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "recorder/collect/cgroup_series.h"
#include "recorder/collect/over_limit.h"

namespace headroom {

// What only a cgroup's processes can tell: their address space, and their ages for YARN's rule.
class MemberWatch {
 public:
  // Adds vmem_bytes to the sample, unless no member can be read.
  void Measure(const CgroupContext& context, const FoundCgroup& cgroup, Sample& sample);
  // By the latest measurement.
  std::vector<Crossing> Judge(const Limits& limits, const Instant& now) {
    return rule_.Judge(memory_, vmem_, limits, now);
  }
  std::vector<Crossing> Close(const Instant& now) { return rule_.Close(now); }

 private:
  std::set<std::pair<int64_t, int64_t>> seen_;  // Pids with their start ticks.
  bool measured_ = false;
  AgedSum memory_;
  AgedSum vmem_;
  OverLimitRule rule_;
};

}  // namespace headroom
