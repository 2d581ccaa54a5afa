#include "queries/alerts/growth.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

namespace headroom {
namespace {

constexpr int64_t kQuarters = 4;
// Four rows of a minute or more often rise by chance, in a burst that then passes.
constexpr int64_t kFewestCoarseRows = 8;
// A run may be warming up for this long, and no earlier peak shows how far it usually goes.
constexpr int64_t kStartUpMs = 30 * kMinuteMs;
constexpr int64_t kNoTimeToWaitMs = 30 * kSecondMs;

// Old points are merged, about as the file's tiers merge them.
int64_t CellMs(int64_t age_ms) {
  if (age_ms > 3 * kHourMs) return kHourMs;
  if (age_ms > 15 * kMinuteMs) return 5 * kMinuteMs;
  return age_ms > 2 * kMinuteMs ? 10 * kSecondMs : kSecondMs;
}

}  // namespace

void GrowthWatch::Add(const Window& span, double low_bytes, double high_bytes,
                      std::optional<double> limit_bytes, const AlertSettings& settings) {
  if (points_.empty()) first_ms_ = compacted_ms_ = span.from_ms;
  points_.push_back({span.to_ms, low_bytes, high_bytes});
  if (span.to_ms - compacted_ms_ > kMinuteMs) Compact();
  if (!episodes.empty() &&
      (high_bytes < foot_bytes_ || !limit_bytes || limit_bytes > episodes.back().latest.limit)) {
    episodes.back().until_ms = std::min(episodes.back().until_ms, span.to_ms);
  }
  if (!settings.is_on || !limit_bytes || high_bytes < settings.above_ratio * *limit_bytes ||
      !IsAtNewHigh())
    return;

  const bool may_be_warming_up = span.to_ms - first_ms_ < kStartUpMs &&
                                 2 * high_bytes <= (1 + settings.above_ratio) * *limit_bytes;
  const int64_t within_ms =
      may_be_warming_up ? std::min(settings.within_ms, kNoTimeToWaitMs) : settings.within_ms;
  std::optional<AlertFigures> longest;
  int64_t lasts_ms = 0;
  const int64_t longest_ms = std::min(std::max(kLongestSpanMs, settings.for_ms),
                                      span.to_ms - first_ms_ + (span.length_ms() / 2));
  const int64_t shortest_ms = std::max(
      settings.for_ms, span.length_ms() >= kMinuteMs ? kFewestCoarseRows * span.length_ms() : 0);
  if (longest_ms < shortest_ms) return;
  for (int64_t tried_ms = shortest_ms; tried_ms < longest_ms * 3 / 2; tried_ms += tried_ms / 2) {
    const int64_t span_ms = std::min(tried_ms, longest_ms);
    const std::optional<AlertFigures> growth = GrowthOver(span_ms, span.length_ms(), *limit_bytes);
    if (!growth || growth->time_left_ms > std::min(span_ms, within_ms)) continue;
    longest = growth;
    lasts_ms = std::max(kMinuteMs, span_ms / 2);
  }
  if (!longest) return;
  Fire(episodes, span.from_ms, *longest, lasts_ms);
  foot_bytes_ = *limit_bytes;
  for (const Point& point : points_) {
    if (point.end_ms >= longest->span.from_ms) foot_bytes_ = std::min(foot_bytes_, point.low_bytes);
  }
}

void GrowthWatch::Compact() {
  compacted_ms_ = points_.back().end_ms;
  std::vector<Point> merged;
  for (const Point& point : points_) {
    const int64_t age_ms = compacted_ms_ - point.end_ms;
    if (age_ms > kHistoryMs) continue;
    if (merged.empty() || age_ms == 0 ||
        CeilTo(merged.back().end_ms, CellMs(age_ms)) < point.end_ms) {
      merged.push_back(point);
    } else {
      Point& cell = merged.back();
      cell = {point.end_ms, std::min(cell.low_bytes, point.low_bytes),
              std::max(cell.high_bytes, point.high_bytes)};
    }
  }
  points_ = std::move(merged);
}

bool GrowthWatch::IsAtNewHigh() const {
  const Point& latest = points_.back();
  for (const Point& point : std::views::reverse(points_) | std::views::drop(1)) {
    if (point.high_bytes >= latest.high_bytes) return false;
    if (latest.end_ms - point.end_ms > kHourMs) break;
  }
  return true;
}

std::optional<AlertFigures> GrowthWatch::GrowthOver(int64_t span_ms, int64_t interval_ms,
                                                    double limit_bytes) const {
  const int64_t now_ms = points_.back().end_ms;
  // Newest first, and then what came before the span. Each ends with its newest point.
  std::array<Point, kQuarters + 1> parts;
  parts.fill({0, INFINITY, 0});
  for (const Point& point : std::views::reverse(points_)) {
    const int64_t age_ms = now_ms - point.end_ms + (interval_ms / 2);
    if (age_ms > span_ms + std::max(span_ms, kHourMs)) break;
    Point& part = parts[std::min(kQuarters, age_ms * kQuarters / span_ms)];
    part = {std::max(part.end_ms, point.end_ms), std::min(part.low_bytes, point.low_bytes),
            std::max(part.high_bytes, point.high_bytes)};
  }
  const Point& newest = parts[0];
  const Point& oldest = parts[kQuarters - 1];
  const auto step_bytes = [&](size_t quarter) {
    return parts[quarter].high_bytes - parts[quarter + 1].high_bytes;
  };
  // Merged points make the quarters uneven.
  const auto pace = [&](size_t quarter) {
    return step_bytes(quarter) / ToSeconds(parts[quarter].end_ms - parts[quarter + 1].end_ms);
  };
  const double growth_bytes = newest.high_bytes - oldest.high_bytes;
  const double least_step_bytes = growth_bytes / (kQuarters - 1) / 2;
  if (growth_bytes <= 0 || oldest.end_ms == 0 || parts.back().high_bytes > parts[2].high_bytes)
    return std::nullopt;
  for (size_t quarter = 0; quarter < kQuarters - 1; ++quarter) {
    if (std::min(step_bytes(quarter), parts[quarter].low_bytes - parts[quarter + 1].low_bytes) <
        least_step_bytes)
      return std::nullopt;
  }

  const double room_bytes = std::max(0.0, limit_bytes - newest.high_bytes);
  // Steps that shrink by a constant ratio have a finite sum.
  const double ratio = std::sqrt(pace(0) / pace(2));
  if (ratio < 1 && step_bytes(0) * ratio / (1 - ratio) < room_bytes) return std::nullopt;
  const Window grown{oldest.end_ms, now_ms};
  const double time_left_ms = room_bytes / growth_bytes * static_cast<double>(grown.length_ms());
  return AlertFigures{grown, newest.high_bytes, limit_bytes, oldest.high_bytes,
                      std::llround(std::min<double>(time_left_ms, 2 * kDayMs))};
}

std::optional<int64_t> GrowthWatch::TimeLeftMs() const {
  if (episodes.empty() || episodes.back().until_ms <= points_.back().end_ms) return std::nullopt;
  const AlertFigures& growth = episodes.back().latest;
  if (!growth.time_left_ms) return std::nullopt;
  const double room_bytes =
      std::max(0.0, growth.limit.value_or(0) - std::max(growth.value, points_.back().high_bytes));
  return std::llround(room_bytes / (growth.value - growth.earlier_value) *
                      static_cast<double>(growth.span.length_ms()));
}

}  // namespace headroom
