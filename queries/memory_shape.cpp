#include "queries/memory_shape.h"

#include <algorithm>
#include <vector>

namespace headroom {
namespace {

using Kind = MemoryShape::Kind;

constexpr size_t kFewestPoints = 5;
// A single step in the middle of a series fits a line with an R squared of 0.75.
constexpr double kStraightEnough = 0.85;
constexpr double kLeastLeakShare = 0.2;
constexpr double kSpikeOverMedian = 1.5;
constexpr double kNearTheLimit = 0.8;

std::optional<MemoryShape> AsLeak(std::span<const MemoryPoint> points) {
  if (points.size() < kFewestPoints) return std::nullopt;
  const auto count = static_cast<double>(points.size());
  const auto time_of = [&](const MemoryPoint& point) {
    return ToSeconds(point.unix_ms - points[0].unix_ms);
  };
  double mean_time = 0;
  double mean_bytes = 0;
  for (const MemoryPoint& point : points) {
    mean_time += time_of(point) / count;
    mean_bytes += point.bytes / count;
  }
  double time_spread = 0;
  double bytes_spread = 0;
  double together = 0;
  for (const MemoryPoint& point : points) {
    time_spread += (time_of(point) - mean_time) * (time_of(point) - mean_time);
    bytes_spread += (point.bytes - mean_bytes) * (point.bytes - mean_bytes);
    together += (time_of(point) - mean_time) * (point.bytes - mean_bytes);
  }
  const MemoryPoint& first = points.front();
  const MemoryPoint& last = points.back();
  if (together <= 0 || together * together < kStraightEnough * time_spread * bytes_spread ||
      last.bytes - first.bytes < kLeastLeakShare * last.bytes) {
    return std::nullopt;
  }
  return MemoryShape{Kind::kLeak, first.bytes, last.bytes, last.unix_ms - first.unix_ms};
}

}  // namespace

MemoryShape ShapeOf(std::span<const MemoryPoint> recent, std::span<const MemoryPoint> lifelong,
                    std::optional<double> hit_bytes) {
  if (recent.empty()) return {};
  // What is left after the kill says nothing of the way there.
  const auto top =
      std::ranges::max_element(recent.rbegin(), recent.rend(), {}, &MemoryPoint::bytes);
  const std::span<const MemoryPoint> rise = recent.first(recent.rend() - top);
  const bool collapsed = recent.back().bytes < top->bytes / 2;
  for (const auto points : {lifelong, collapsed ? rise : recent}) {
    if (const std::optional<MemoryShape> leak = AsLeak(points)) return *leak;
  }
  if (recent.size() < kFewestPoints) return {};
  std::vector<MemoryPoint> by_size(recent.begin(), recent.end());
  std::ranges::sort(by_size, {}, &MemoryPoint::bytes);
  const double usual_bytes = by_size[(by_size.size() - 1) / 2].bytes;
  if (hit_bytes && top->bytes < kNearTheLimit * *hit_bytes) {
    return {Kind::kUnseenSpike, usual_bytes, *hit_bytes, 0};
  }
  if (top->bytes > kSpikeOverMedian * usual_bytes) {
    const auto calm = std::find_if(top, recent.rend(), [&](const MemoryPoint& point) {
      return point.bytes <= usual_bytes * 1.1;
    });
    const int64_t calm_ms = calm == recent.rend() ? recent.front().unix_ms : calm->unix_ms;
    return {Kind::kSpike, usual_bytes, top->bytes, top->unix_ms - calm_ms};
  }
  return {Kind::kSteady, usual_bytes, top->bytes, 0};
}

}  // namespace headroom
