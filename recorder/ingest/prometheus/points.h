#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "schema/model/time.h"

namespace headroom {

struct PrometheusPoint {
  int64_t unix_ms = 0;
  double value = 0;
};
using PrometheusPoints = std::span<const PrometheusPoint>;

// Of no point at all. Widen makes it the times of the first and the last.
inline constexpr Window kNoTimes{kAllTime.to_ms, kAllTime.from_ms};
void Widen(Window& times, PrometheusPoints points);

// Prometheus repeats a series' last value for this long, and takes a longer silence for its end.
inline constexpr int64_t kLookbackMs = 5 * kMinuteMs;

// The median time from one point to the next; 0 for fewer than two.
int64_t SpacingMs(PrometheusPoints points);

// A value that seldom changes, such as a limit. Only the ends of each steady stretch are kept.
class FactHistory {
 public:
  // Pieces may come in any order, and overlap. A silence of over `longest_gap_ms` ends a stretch.
  void Add(PrometheusPoints piece, int64_t longest_gap_ms = kLookbackMs);

  // The value last seen by then.
  [[nodiscard]] std::optional<double> At(int64_t unix_ms) const;
  // Before its first point it has that one's value, since exporters notice a container at
  // different times.
  [[nodiscard]] std::optional<double> Around(int64_t unix_ms) const;
  [[nodiscard]] PrometheusPoints points() const { return points_; }
  [[nodiscard]] Window times() const;

 private:
  std::vector<PrometheusPoint> points_;  // In order of time.
};

}  // namespace headroom
