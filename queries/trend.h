#pragma once

#include <cstdint>
#include <optional>

#include "queries/capacity_types.h"

namespace headroom {

// A least-squares line, from points that need not be kept.
class LineFit {
 public:
  void Add(double x, double y);

  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean_x() const { return mean_x_; }
  [[nodiscard]] double mean_y() const { return mean_y_; }
  [[nodiscard]] double spread_x() const { return spread_x_; }
  [[nodiscard]] double Slope() const { return spread_x_ > 0 ? together_ / spread_x_ : 0; }
  [[nodiscard]] double At(double x) const { return mean_y_ + Slope() * (x - mean_x_); }
  // The share of the variation that the line explains.
  [[nodiscard]] double RSquared() const {
    return spread_y_ > 0 ? Slope() * together_ / spread_y_ : 0;
  }

 private:
  double count_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double spread_x_ = 0;
  double spread_y_ = 0;
  double together_ = 0;
};

inline constexpr int64_t kFewestTrendDays = 7;
inline constexpr int64_t kForecastHorizonDays = 3 * int64_t{365};

// When a curve's daily peak reaches a ceiling, if it goes on as it has.
struct Forecast {
  enum class Trend : uint8_t { kTooLittleData, kNone, kFalling, kRising };

  Trend trend = Trend::kTooLittleData;
  int64_t days = 0;  // That had enough samples to count.
  std::optional<double> ceiling;
  std::optional<double> level;    // Of the line, at the curve's end.
  std::optional<double> per_day;  // Only with a trend.
  // Only when rising to a known ceiling. Each is absent if it lies beyond the horizon.
  std::optional<int64_t> runs_out_ms;
  std::optional<int64_t> earliest_ms;
  std::optional<int64_t> latest_ms;
};

Forecast ForecastRunOut(const Grid& grid, const Curve& curve, std::optional<double> ceiling);

}  // namespace headroom
