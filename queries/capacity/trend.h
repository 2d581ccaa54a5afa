#pragma once

#include <cstdint>
#include <optional>

#include "queries/capacity/types.h"

namespace headroom {

inline constexpr int64_t kFewestTrendDays = 7;
inline constexpr int64_t kForecastHorizonDays = 3 * int64_t{365};
// A forecast goes no further ahead than this many times its history.
inline constexpr int64_t kForecastReachFactor = 4;

// When a curve's daily peak reaches a ceiling, if it goes on as it has.
struct Forecast {
  enum class Trend : uint8_t { kTooLittleData, kNone, kFalling, kRising };

  Trend trend = Trend::kTooLittleData;
  int64_t days = 0;  // That had enough samples to count.
  std::optional<double> ceiling;
  std::optional<double>
      peak;  // The last week's highest if rising, its median with no trend, else the last.
  int64_t peak_means_ms = 0;      // Peaks are of means over this long, or else of samples.
  std::optional<double> level;    // Of the line, at the curve's end.
  std::optional<double> per_day;  // Only with a trend.
  // It is rising, and lines through its earlier days foretold the rest better than "no change".
  bool is_proven = false;
  // Only when that is so, and the line meets the ceiling within reach.
  std::optional<int64_t> runs_out_ms;
  std::optional<int64_t> earliest_ms;
  std::optional<int64_t> latest_ms;    // Absent if it lies beyond the horizon.
  std::optional<int64_t> needed_days;  // Of history, where more might give a date.

  // The days of history that a forecast this far ahead needs, if there are fewer.
  [[nodiscard]] std::optional<int64_t> DaysNeededFor(int64_t days_ahead) const;
  // The level then, over the level now. A fall is not counted on.
  [[nodiscard]] double GrowthFactor(int64_t days_ahead) const;
};

// `highest` has the peak within each step.
Forecast ForecastRunOut(const Grid& grid, const Curve& highest, std::optional<double> ceiling);

}  // namespace headroom
