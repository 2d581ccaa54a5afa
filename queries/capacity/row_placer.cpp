#include "queries/capacity/row_placer.h"

#include <algorithm>

namespace headroom {

Window RowPlacer::Place(const ScanRow& row) {
  constexpr int64_t kManySamples = 10;
  const auto [start_ms, end_ms] = row.span();
  const int64_t covered_ms = row.covered_ms();
  const int64_t interval_ms = covered_ms / std::max<int64_t>(1, row.samples());
  if (row.sample != nullptr || interval_ms * kManySamples <= end_ms - start_ms) {
    const int64_t from_ms = std::max(start_ms, placed_to_ms_.value_or(start_ms));
    // Raw samples may follow a bucket that is not full yet.
    placed_to_ms_ = row.sample == nullptr ? from_ms : end_ms;
    return {from_ms, end_ms};
  }
  // Long samples go on from the run's start or from its previous row, unless that is too long ago.
  const int64_t latest_ms = life_.to_ms > start_ms ? std::min(end_ms, life_.to_ms) : end_ms;
  int64_t from_ms = placed_to_ms_.value_or(std::min(life_.from_ms, latest_ms - covered_ms));
  if (from_ms <= start_ms - interval_ms) {
    from_ms = std::max(from_ms, std::min(start_ms, latest_ms - covered_ms));
  }
  const int64_t to_ms = std::min(from_ms + covered_ms, latest_ms);
  placed_to_ms_ = to_ms;
  return {from_ms, to_ms};
}

}  // namespace headroom
