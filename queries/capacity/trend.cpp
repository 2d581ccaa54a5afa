#include "queries/capacity/trend.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "queries/line_fit.h"

namespace headroom {
namespace {

// A line that moves less than this over the whole curve is rounding, however straight it is.
constexpr double kLeastTrendShare = 0.01;
constexpr int64_t kFewestProvenDays = 3 * kFewestTrendDays;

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
  std::ranges::reverse(peaks);
  return peaks;
}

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

LineFit LineThrough(std::span<const TrendPoint> peaks) {
  LineFit line;
  for (const TrendPoint& peak : peaks) line.Add(peak.day, peak.amount);
  return line;
}

// The summed error of a prediction, by weeks, so that weekdays and weekends cancel.
double WeeklyError(std::span<const TrendPoint> peaks, double level, double per_day) {
  double error = 0;
  for (size_t start = 0; start < peaks.size(); start += kFewestTrendDays) {
    double missed = 0;
    for (const TrendPoint& peak :
         peaks.subspan(start, std::min<size_t>(kFewestTrendDays, peaks.size() - start))) {
      missed += peak.amount - level - (per_day * peak.day);
    }
    error += std::abs(missed);
  }
  return error;
}

// Lines through the first third, half and two thirds each foretell the rest. Each must beat the
// mean of its own last week, and together they must halve its error. A busy end of the month
// tilts a line through all the days, but none of these saw it coming.
bool BeatsNoChange(std::span<const TrendPoint> peaks) {
  if (std::ssize(peaks) < kFewestProvenDays) return false;
  double line_error = 0;
  double level_error = 0;
  for (const size_t fitted : {peaks.size() / 3, peaks.size() / 2, 2 * peaks.size() / 3}) {
    const LineFit line = LineThrough(peaks.first(fitted));
    const double level = LineThrough(peaks.first(fitted).last(kFewestTrendDays)).mean_y();
    const double by_line = WeeklyError(peaks.subspan(fitted), line.At(0), line.Slope());
    const double by_level = WeeklyError(peaks.subspan(fitted), level, 0);
    if (by_line >= by_level) return false;
    line_error += by_line;
    level_error += by_level;
  }
  return 2 * line_error <= level_error;
}

// How far above the line the busiest day of a week is, as a mean over the last four weeks.
double WeeklyExcess(const LineFit& line, std::span<const TrendPoint> peaks) {
  const size_t weeks = std::min<size_t>(4, peaks.size() / kFewestTrendDays);
  double sum = 0;
  for (size_t week = 1; week <= weeks; ++week) {
    double excess = 0;
    for (const TrendPoint& peak : peaks.last(week * kFewestTrendDays).first(kFewestTrendDays)) {
      excess = std::max(excess, peak.amount - line.At(peak.day));
    }
    sum += excess;
  }
  return sum / static_cast<double>(weeks);
}

double MedianOfLastWeek(std::vector<TrendPoint> peaks) {
  const std::span<TrendPoint> week = std::span(peaks).last(kFewestTrendDays);
  std::ranges::sort(week, {}, &TrendPoint::amount);
  return week[week.size() / 2].amount;
}

}  // namespace

std::optional<int64_t> Forecast::DaysNeededFor(int64_t days_ahead) const {
  int64_t least_days = (days_ahead + kForecastReachFactor - 1) / kForecastReachFactor;
  if (trend == Trend::kRising && !is_proven) {
    least_days = std::max({least_days, kFewestProvenDays, 2 * days});
  }
  return least_days > days ? std::optional(least_days) : std::nullopt;
}

double Forecast::GrowthFactor(int64_t days_ahead) const {
  if (!is_proven) return 1;
  return 1 + (RatioIfKnown(per_day, level).value_or(0) * static_cast<double>(days_ahead));
}

Forecast ForecastRunOut(const Grid& grid, const Curve& highest, std::optional<double> ceiling) {
  const std::vector<TrendPoint> peaks = PeakOfEachDay(grid, highest);
  Forecast forecast{.days = std::ssize(peaks), .ceiling = ceiling};
  if (forecast.days < kFewestTrendDays) return forecast;
  const LineFit line = LineThrough(peaks);
  const Scatter scatter = ScatterAbout(line, peaks);
  const double slope = line.Slope();
  if (std::abs(slope) <= scatter.slope_margin ||
      std::abs(slope) * line.count() < kLeastTrendShare * line.mean_y()) {
    forecast.trend = Forecast::Trend::kNone;
    forecast.peak = MedianOfLastWeek(peaks);
    forecast.level = line.mean_y();
    return forecast;
  }
  forecast.trend = slope > 0 ? Forecast::Trend::kRising : Forecast::Trend::kFalling;
  forecast.peak = std::ranges::max(std::span(peaks).last(slope > 0 ? kFewestTrendDays : 1), {},
                                   &TrendPoint::amount)
                      .amount;
  forecast.level = std::max(0.0, line.At(0));
  forecast.per_day = slope;
  if (slope < 0) return forecast;
  forecast.is_proven = BeatsNoChange(peaks);
  if (!ceiling) return forecast;

  const auto days_to = [&](double amount, double per_day) {
    return std::clamp(line.mean_x() + ((amount - line.mean_y()) / per_day), 0.0,
                      kForecastHorizonDays + 1.0);
  };
  const auto date_in = [&](double days) -> std::optional<int64_t> {
    if (days > kForecastHorizonDays) return std::nullopt;
    return grid.Span(highest.size()).from_ms + std::llround(days * kDayMs);
  };
  // A busy day gets there before the line does.
  const double excess = WeeklyExcess(line, peaks);
  const double days_left = days_to(*ceiling - excess, slope);
  forecast.needed_days = forecast.DaysNeededFor(std::llround(days_left));
  if (forecast.needed_days || days_left > kForecastHorizonDays) return forecast;
  forecast.runs_out_ms = date_in(days_left);
  forecast.earliest_ms = date_in(
      days_to(*ceiling - std::max(excess, 2 * scatter.deviation), slope + scatter.slope_margin));
  forecast.latest_ms = date_in(days_to(*ceiling, slope - scatter.slope_margin));
  return forecast;
}

}  // namespace headroom
