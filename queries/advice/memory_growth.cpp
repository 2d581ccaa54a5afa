#include "queries/advice/memory_growth.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "queries/line_fit.h"

namespace headroom {
namespace {

constexpr size_t kFewestRisingPeaks = 5;
// Growth that adds less than this share within the reach is left to the margin.
constexpr double kLeastGrowthRatio = 0.02;

using TimedPeaks = std::span<const std::pair<int64_t, double>>;

double MedianBytes(std::vector<double> amounts) {
  std::ranges::sort(amounts);
  return (amounts[(amounts.size() - 1) / 2] + amounts[amounts.size() / 2]) / 2;
}

double MedianPeakBytes(TimedPeaks peaks) {
  std::vector<double> amounts;
  for (const auto& [unix_ms, bytes] : peaks) amounts.push_back(bytes);
  return MedianBytes(std::move(amounts));
}

// In days before the newest of `peaks`, so it is negative.
double DayAmong(TimedPeaks peaks, int64_t unix_ms) {
  return static_cast<double>(unix_ms - peaks.back().first) / kDayMs;
}

LineFit LineOfPeaks(TimedPeaks peaks) {
  LineFit line;
  for (const auto& [unix_ms, bytes] : peaks) line.Add(DayAmong(peaks, unix_ms), bytes);
  return line;
}

// The level is that of the highest of `latest`, carried forward at this pace.
std::optional<MemoryGrowth> GrowthAt(double bytes_per_day, TimedPeaks peaks, TimedPeaks latest) {
  MemoryGrowth growth{.bytes_per_day = bytes_per_day,
                      .reach_ms = AdviceReachMs(peaks.back().first - peaks.front().first)};
  for (const auto& [unix_ms, bytes] : latest) {
    growth.level_bytes =
        std::max(growth.level_bytes, bytes - (bytes_per_day * DayAmong(peaks, unix_ms)));
  }
  if (growth.BytesAfter(growth.reach_ms) < (1 + kLeastGrowthRatio) * growth.level_bytes)
    return std::nullopt;
  return growth;
}

// The median rises from the first third to the second, and by about as much to the last. That rules
// out a warm-up that has levelled off.
bool RisesThroughout(TimedPeaks peaks) {
  const size_t third = (peaks.size() + 1) / 3;
  const double middle_bytes = MedianPeakBytes(peaks.subspan(third, peaks.size() - (2 * third)));
  const double early_bytes = middle_bytes - MedianPeakBytes(peaks.first(third));
  const double late_bytes = MedianPeakBytes(peaks.last(third)) - middle_bytes;
  return 3 * early_bytes > late_bytes && 3 * late_bytes > early_bytes;
}

// The most of the variation that one step explains, as after a release.
double RSquaredOfStep(TimedPeaks peaks) {
  double best = 0;
  // Steps near either end fail the test of the thirds.
  for (size_t step = peaks.size() / 3; step <= 2 * peaks.size() / 3; ++step) {
    LineFit levels;
    for (size_t index = 0; index < peaks.size(); ++index)
      levels.Add(index < step ? 0 : 1, peaks[index].second);
    best = std::max(best, levels.RSquared());
  }
  return best;
}

std::optional<MemoryGrowth> GrowthAlongLine(TimedPeaks peaks) {
  if (peaks.size() < kFewestRisingPeaks || !RisesThroughout(peaks)) return std::nullopt;
  const LineFit line = LineOfPeaks(peaks);
  // A few points fall on a line by chance.
  if (line.RSquared() < (peaks.size() < 10 ? 0.95 : 0.6)) return std::nullopt;
  if (2 * (1 - RSquaredOfStep(peaks)) < 1 - line.RSquared()) return std::nullopt;
  const TimedPeaks latest =
      peaks.last(std::min(peaks.size(), std::max<size_t>(14, peaks.size() / 4)));
  if (3 * LineOfPeaks(latest).Slope() < line.Slope()) return std::nullopt;
  return GrowthAt(line.Slope(), peaks, latest);
}

// Quiet weekends or one spike spoil a line. But in a rise, nearly each of the last days is above
// the same day a week before, and by about as much.
std::optional<MemoryGrowth> GrowthByWeeks(TimedPeaks peaks) {
  constexpr size_t kWeek = 7;
  if (peaks.size() < (2 * kWeek) - 1) return std::nullopt;
  peaks = peaks.last(std::min(peaks.size(), 3 * kWeek));
  std::vector<double> weekly;
  std::vector<double> daily;
  for (size_t day = 1; day < peaks.size(); ++day) {
    daily.push_back(peaks[day].second - peaks[day - 1].second);
    if (day >= kWeek) weekly.push_back((peaks[day].second - peaks[day - kWeek].second) / kWeek);
  }
  const double pace = MedianBytes(weekly);
  const auto days_within = [&](double ratio) {
    return std::ranges::count_if(
        weekly, [&](double each) { return each >= pace / ratio && each <= pace * ratio; });
  };
  const int64_t days = std::ssize(weekly);
  if (2 * days_within(1.2) <= days || 4 * (days - days_within(2)) > days + 1) return std::nullopt;
  // After one step each day is above the week before too, but not above the day before.
  if (3 * MedianBytes(daily) < pace) return std::nullopt;
  return GrowthAt(pace, peaks, peaks.last(kWeek));
}

}  // namespace

int64_t AdviceReachMs(int64_t history_ms) {
  const int64_t reach_ms = std::clamp(3 * history_ms, kHourMs, 30 * kDayMs);
  return FloorTo(reach_ms, reach_ms >= 2 * kDayMs ? kDayMs : kHourMs);
}

std::optional<MemoryGrowth> FindMemoryGrowth(const Evidence& evidence) {
  const std::vector<std::pair<int64_t, double>> peaks(evidence.slice_peaks_bytes.begin(),
                                                      evidence.slice_peaks_bytes.end());
  std::optional<MemoryGrowth> highest;
  const auto consider = [&](const std::optional<MemoryGrowth>& growth) {
    if (growth &&
        (!highest || growth->BytesAfter(growth->reach_ms) > highest->BytesAfter(highest->reach_ms)))
      highest = growth;
  };
  consider(GrowthAlongLine(peaks));
  for (const TimedPeaks hours : evidence.recent_peaks_bytes) consider(GrowthAlongLine(hours));
  // The last few hours of a day may rise each morning.
  if (evidence.slice_ms < kDayMs) return highest;
  consider(GrowthByWeeks(peaks));
  for (const size_t days : {size_t{14}, size_t{7}, kFewestRisingPeaks}) {
    if (days < peaks.size()) consider(GrowthAlongLine(TimedPeaks(peaks).last(days)));
  }
  return highest;
}

}  // namespace headroom
