#include "queries/memory_shape.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "queries/line_fit.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

using Kind = MemoryShape::Kind;
using MemoryPoints = std::span<const MemoryPoint>;

constexpr size_t kFewestPoints = 5;
constexpr double kLeastLeakShare = 0.2;
constexpr double kLeastFatalLeakShare = 0.1;
// After a level period, a shorter rise is a spike.
constexpr int64_t kShortestLateLeakMs = 2 * kMinuteMs;
constexpr double kLevelWithinShare = 0.15;
constexpr double kSpikeOverMedian = 1.5;
constexpr double kNearTheLimit = 0.8;

MemoryPoint MedianPoint(MemoryPoints points) {
  std::vector<MemoryPoint> by_size(points.begin(), points.end());
  std::ranges::sort(by_size, {}, &MemoryPoint::bytes);
  return by_size[(by_size.size() - 1) / 2];
}

double ShareNear(MemoryPoints points, double bytes) {
  const auto is_near = [&](const MemoryPoint& point) {
    return std::abs(point.bytes - bytes) <= std::max<double>(kMiB, kLevelWithinShare * bytes);
  };
  return static_cast<double>(std::ranges::count_if(points, is_near)) /
         static_cast<double>(points.size());
}

// Start-up lasts until the last jump in the first quarter of the points. A jump is thrice the
// median step. Of 0, 32, 37, 42, 47 and 52 MiB, the 0 is start-up.
MemoryPoints WithoutStartUp(MemoryPoints points) {
  if (points.size() < 3) return points;
  std::vector<MemoryPoint> steps;
  for (size_t index = 1; index < points.size(); ++index) {
    steps.push_back({.bytes = std::abs(points[index].bytes - points[index - 1].bytes)});
  }
  const size_t early = std::max<size_t>(1, steps.size() / 4);
  const double usual_bytes = MedianPoint(steps).bytes;
  for (size_t step = early; step > 0; --step) {
    if (points[step].bytes - points[step - 1].bytes > 3 * usual_bytes) return points.subspan(step);
  }
  return points;
}

bool IsStraight(MemoryPoints points) {
  LineFit line;
  for (const MemoryPoint& point : points)
    line.Add(ToSeconds(point.unix_ms - points[0].unix_ms), point.bytes);
  return line.Slope() > 0 && line.RSquared() >= kSteadyRiseRSquared;
}

std::optional<MemoryShape> AsLeak(MemoryPoints points, double least_share) {
  if (points.size() < kFewestPoints) return std::nullopt;
  const MemoryPoint& last = points.back();
  const double lowest_bytes = std::ranges::min(points, {}, &MemoryPoint::bytes).bytes;
  // A leak may begin after a level period, where memory was last within 2% of the rise's foot.
  const auto foot =
      std::ranges::find_if(std::views::reverse(points), [&](const MemoryPoint& point) {
        return point.bytes <= lowest_bytes + ((last.bytes - lowest_bytes) / 50);
      });
  MemoryPoints rise = points.last(foot - points.rbegin() + 1);
  if (4 * rise.size() > 3 * points.size()) rise = points;
  const MemoryPoint& first = rise.front();
  const double growth_bytes = last.bytes - first.bytes;
  // A warm-up has levelled off by its last third.
  const bool still_grows =
      last.bytes - rise[rise.size() * 2 / 3 - (rise.size() > 1 ? 1 : 0)].bytes >= growth_bytes / 6;
  const bool is_long =
      2 * rise.size() >= points.size() || last.unix_ms - first.unix_ms >= kShortestLateLeakMs;
  if (rise.size() < kFewestPoints || !is_long || !still_grows || !IsStraight(rise) ||
      growth_bytes < std::max<double>(kMiB, least_share * last.bytes)) {
    return std::nullopt;
  }
  return MemoryShape{Kind::kLeak, first, last};
}

}  // namespace

MemoryShape ShapeOf(const MemoryCourse& course) {
  const MemoryPoints recent =
      course.recent_is_whole_life ? WithoutStartUp(course.recent) : course.recent;
  if (recent.empty()) return {};
  const MemoryPoint highest = std::ranges::max(recent, {}, &MemoryPoint::bytes);
  const auto top = std::ranges::find_if(
      recent, [&](const MemoryPoint& point) { return point.bytes >= 0.995 * highest.bytes; });
  // What comes after the limit or the kill says nothing of the way there.
  const bool is_over = course.hit_bytes || recent.back().bytes < highest.bytes / 2;
  const double least_share = course.hit_bytes ? kLeastFatalLeakShare : kLeastLeakShare;
  for (const MemoryPoints points : {WithoutStartUp(course.lifelong),
                                    is_over ? MemoryPoints(recent.begin(), top + 1) : recent}) {
    if (const std::optional<MemoryShape> leak = AsLeak(points, least_share)) return *leak;
  }
  if (recent.size() < kFewestPoints) return {};

  const MemoryPoint usual = MedianPoint(recent);
  if (course.hit_bytes && highest.bytes < kNearTheLimit * *course.hit_bytes) {
    const bool may_be_full_tmpfs = course.maybe_tmpfs_bytes >= kNearTheLimit * *course.hit_bytes;
    return {may_be_full_tmpfs ? Kind::kUnclear : Kind::kUnseenSpike,
            usual,
            {.bytes = *course.hit_bytes}};
  }
  const MemoryPoints before_top(recent.begin(), top);
  const MemoryPoint calm = before_top.size() >= kFewestPoints ? MedianPoint(before_top) : usual;
  const auto last_calm = std::ranges::find_if(
      std::views::reverse(before_top),
      [&](const MemoryPoint& point) { return point.bytes <= calm.bytes * 1.1; });
  if (top->bytes > kSpikeOverMedian * calm.bytes && top->bytes - calm.bytes > kMiB &&
      last_calm != before_top.rend() && ShareNear(before_top, calm.bytes) >= 0.6) {
    return {Kind::kSpike, *last_calm, *top};
  }
  // A slow warm-up is start-up too, if memory has been level ever since.
  const MemoryPoints settled =
      course.recent_is_whole_life ? recent.last(recent.size() / 2) : recent;
  const MemoryPoint level = MedianPoint(settled);
  if (ShareNear(settled, level.bytes) == 1 && ShareNear({&highest, 1}, level.bytes) == 1) {
    return {Kind::kSteady, level, highest};
  }
  return {Kind::kUnclear, std::ranges::min(recent, {}, &MemoryPoint::bytes), highest};
}

}  // namespace headroom
