#include "queries/trend.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace headroom {
namespace {

// A line that moves less than this over the whole curve is rounding, however straight it is.
constexpr double kLeastTrendShare = 0.01;

struct TrendPoint {
  double day = 0;  // Its middle, in days from the grid's end; so it is negative.
  double amount = 0;
};

// Days count back from the end, so that the newest is whole. One that is less than half sampled
// has probably missed its peak.
std::vector<TrendPoint> PeakOfEachDay(const Grid& grid, const Curve& curve) {
  const auto steps_per_day = static_cast<size_t>(std::max<int64_t>(1, kDayMs / grid.step_ms));
  std::vector<TrendPoint> peaks;
  for (size_t end = curve.size(), days_back = 0; end > 0; ++days_back) {
    const double day = -0.5 - static_cast<double>(days_back);
    const size_t begin = end - std::min(end, steps_per_day);
    std::optional<double> highest;
    size_t known = 0;
    for (; end > begin; --end) {
      RaiseIfKnown(highest, curve[end - 1]);
      known += curve[end - 1] ? 1 : 0;
    }
    if (highest && 2 * known >= steps_per_day) peaks.push_back({day, *highest});
  }
  return peaks;
}

// Student's t for a two-sided 95% interval; within 2% from three degrees of freedom.
double StudentT(double freedom) { return 1.96 + 2.37 / freedom + 3.9 / (freedom * freedom); }

struct Scatter {
  double deviation = 0;     // Of the days about the line.
  double slope_margin = 0;  // Half of the slope's 95% interval.
};

// A busy day tends to follow a busy day, so n days hold less evidence than n independent points.
Scatter ScatterAbout(const LineFit& line, const std::vector<TrendPoint>& peaks) {
  double squares = 0;
  double neighbours = 0;
  double previous = 0;
  for (const TrendPoint& peak : peaks) {
    const double residual = peak.amount - line.At(peak.day);
    squares += residual * residual;
    neighbours += residual * previous;
    previous = residual;
  }
  const double correlation = squares > 0 ? std::max(0.0, neighbours / squares) : 0;
  const double freedom = std::max(2.0, line.count() * (1 - correlation) / (1 + correlation) - 2);
  return {std::sqrt(squares / (line.count() - 2)),
          StudentT(freedom) * std::sqrt(squares / freedom / line.spread_x())};
}

}  // namespace

void LineFit::Add(double x, double y) {
  count_ += 1;
  const double off_x = x - mean_x_;
  const double off_y = y - mean_y_;
  mean_x_ += off_x / count_;
  mean_y_ += off_y / count_;
  spread_x_ += off_x * (x - mean_x_);
  spread_y_ += off_y * (y - mean_y_);
  together_ += off_x * (y - mean_y_);
}

Forecast ForecastRunOut(const Grid& grid, const Curve& curve, std::optional<double> ceiling) {
  const std::vector<TrendPoint> peaks = PeakOfEachDay(grid, curve);
  Forecast forecast{.days = std::ssize(peaks), .ceiling = ceiling};
  if (forecast.days < kFewestTrendDays) return forecast;
  LineFit line;
  for (const TrendPoint& peak : peaks) line.Add(peak.day, peak.amount);
  const Scatter scatter = ScatterAbout(line, peaks);
  const double slope = line.Slope();
  if (std::abs(slope) <= scatter.slope_margin ||
      std::abs(slope) * line.count() < kLeastTrendShare * line.mean_y()) {
    forecast.trend = Forecast::Trend::kNone;
    forecast.level = line.mean_y();
    return forecast;
  }
  forecast.trend = slope > 0 ? Forecast::Trend::kRising : Forecast::Trend::kFalling;
  forecast.level = std::max(0.0, line.At(0));
  forecast.per_day = slope;
  if (slope < 0 || !ceiling) return forecast;
  const auto reaches = [&](double amount, double per_day) -> std::optional<int64_t> {
    const double days = std::max(0.0, line.mean_x() + (amount - line.mean_y()) / per_day);
    if (days > kForecastHorizonDays) return std::nullopt;
    return grid.Span(curve.size()).from_ms + std::llround(days * kDayMs);
  };
  forecast.runs_out_ms = reaches(*ceiling, slope);
  // A busy day gets there before the line does.
  forecast.earliest_ms = reaches(*ceiling - 2 * scatter.deviation, slope + scatter.slope_margin);
  forecast.latest_ms = reaches(*ceiling, slope - scatter.slope_margin);
  return forecast;
}

}  // namespace headroom
