#include "recorder/ingest/prometheus/points.h"

#include <algorithm>
#include <functional>

namespace headroom {

void Widen(Window& times, PrometheusPoints points) {
  if (points.empty()) return;
  times = {std::min(times.from_ms, points.front().unix_ms),
           std::max(times.to_ms, points.back().unix_ms)};
}

int64_t SpacingMs(PrometheusPoints points) {
  std::vector<int64_t> steps_ms;
  for (size_t index = 1; index < points.size(); ++index) {
    steps_ms.push_back(points[index].unix_ms - points[index - 1].unix_ms);
  }
  if (steps_ms.empty()) return 0;
  const auto middle = steps_ms.begin() + ((std::ssize(steps_ms) - 1) / 2);
  std::ranges::nth_element(steps_ms, middle);
  return *middle;
}

void FactHistory::Add(PrometheusPoints piece, int64_t longest_gap_ms) {
  const auto continues = [&](const PrometheusPoint& earlier, const PrometheusPoint& later) {
    return earlier.value == later.value && later.unix_ms >= earlier.unix_ms &&
           later.unix_ms - earlier.unix_ms <= longest_gap_ms;
  };
  while (!piece.empty()) {
    const auto last = std::ranges::adjacent_find(piece, std::not_fn(continues));
    const PrometheusPoints stretch =
        last == piece.end() ? piece : PrometheusPoints(piece.begin(), last + 1);
    piece = piece.subspan(stretch.size());
    // Each stretch has two points, so the last point held is always an end.
    if (!points_.empty() && continues(points_.back(), stretch.front())) {
      points_.back() = stretch.back();
      continue;
    }
    for (const PrometheusPoint& end : {stretch.front(), stretch.back()}) {
      points_.insert(std::ranges::upper_bound(points_, end.unix_ms, {}, &PrometheusPoint::unix_ms),
                     end);
    }
  }
}

std::optional<double> FactHistory::At(int64_t unix_ms) const {
  const auto later = std::ranges::upper_bound(points_, unix_ms, {}, &PrometheusPoint::unix_ms);
  return later == points_.begin() ? std::nullopt : std::optional(later[-1].value);
}

std::optional<double> FactHistory::Around(int64_t unix_ms) const {
  return At(std::max(unix_ms, times().from_ms));
}

Window FactHistory::times() const {
  Window times = kNoTimes;
  Widen(times, points_);
  return times;
}

}  // namespace headroom
