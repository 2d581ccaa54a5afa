#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "queries/capacity_types.h"
#include "queries/plan.h"
#include "queries/portion.h"

namespace headroom {

// A container's sample or rollup row, cut down to what a capacity report needs. A month has a row
// for every hour, and decoding all sixty columns of each would take most of the report's time.
struct UseRow {
  struct Use {
    double known_ms = 0;  // 0 if it is unknown.
    double mean = 0;
    double max = 0;
  };

  int64_t member = 0;
  int64_t spell = 0;  // At its end.
  Window span;
  double covered_ms = 0;
  double bucket_interval_ms = 0;  // The mean of a rollup row's samples; 0 for a raw one.
  PerResource<Use> use;
  std::optional<double> mixed_memory_ratio;  // The highest use / limit, if the limits changed.
  double periods = 0;
  double throttled_periods = 0;
  double oom_kills = 0;
};

// Finds the time that each of one run's rows covers. They come in order, and get no time twice.
class RowPlacer {
 public:
  explicit RowPlacer(const Window& life) : life_(life) {}

  // A row of many samples is somewhere within the result, and any other fills it.
  Window Place(const UseRow& row);

 private:
  Window life_;
  std::optional<int64_t> placed_to_ms_;
};

// Visits each sample of the portion exactly once, as its Scan does.
void ScanUseRows(const Portion& portion, const std::function<void(const UseRow&)>& visit);

}  // namespace headroom
