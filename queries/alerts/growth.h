#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "queries/alerts/alert.h"

namespace headroom {

// Tells memory that is heading for its limit from a warm-up, a sawtooth or noise.
//
// At each new high above the threshold it tries spans from 20 s to 16 h, cut into quarters. Say the
// limit is 1000, and the quarters of the last 40 minutes have these lows and highs:
//
//   low    690  730  770  810
//   high   730  770  810  850
//
// Both rise in every quarter, by at least half of their mean step, so it is no sawtooth. The last
// two highs are above all of the hour before, so it is not one tooth either. The steps do not
// shrink towards a level below the limit, so it is no warm-up. At 40 in 10 minutes, the limit is 37
// minutes away. That is within the 40 minutes that the growth has lasted, so the rule fires.
class GrowthWatch {
 public:
  static constexpr int64_t kHistoryMs = kDayMs;
  static constexpr int64_t kLongestSpanMs = 16 * kHourMs;

  // Takes a sample, or the extremes of a bucket, in order of time.
  void Add(const Window& span, double low_bytes, double high_bytes,
           std::optional<double> limit_bytes, const AlertSettings& settings);

  // At the pace of the episode that is going on, from the latest sample.
  [[nodiscard]] std::optional<int64_t> TimeLeftMs() const;

  std::vector<Episode> episodes;

 private:
  struct Point {
    int64_t end_ms = 0;
    double low_bytes = 0;
    double high_bytes = 0;
  };

  void Compact();
  [[nodiscard]] bool IsAtNewHigh() const;
  [[nodiscard]] std::optional<AlertFigures> GrowthOver(int64_t span_ms, int64_t interval_ms,
                                                       double limit_bytes) const;

  std::vector<Point> points_;
  int64_t first_ms_ = 0;
  int64_t compacted_ms_ = 0;
  double foot_bytes_ = 0;  // An episode ends when memory is back below this.
};

}  // namespace headroom
