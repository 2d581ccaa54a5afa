#pragma once

#include <cstdint>

namespace headroom {

// Samples, chunks, rollups and histograms are keyed by a slot (a tick's id or a bucket's number)
// and a series (a container's or node's row id), packed into one row id.
inline constexpr int kSeriesIdBits = 30;
inline constexpr int64_t kLastSeriesId = (int64_t{1} << kSeriesIdBits) - 1;

constexpr int64_t RowId(int64_t slot, int64_t series_id) {
  return (slot << kSeriesIdBits) + series_id;
}
constexpr int64_t SeriesIdOf(int64_t row_id) { return row_id & kLastSeriesId; }
constexpr int64_t SlotOf(int64_t row_id) { return row_id >> kSeriesIdBits; }

}  // namespace headroom
