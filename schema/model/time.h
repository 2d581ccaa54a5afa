#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

namespace headroom {

inline constexpr int64_t kSecondMs = 1000;
inline constexpr int64_t kMinuteMs = 60 * kSecondMs;
inline constexpr int64_t kHourMs = 60 * kMinuteMs;
inline constexpr int64_t kDayMs = 24 * kHourMs;

// The span (from_ms, to_ms] of Unix time.
struct Window {
  int64_t from_ms = 0;
  int64_t to_ms = 0;

  [[nodiscard]] int64_t length_ms() const { return to_ms - from_ms; }
  [[nodiscard]] bool Holds(int64_t unix_ms) const { return from_ms < unix_ms && unix_ms <= to_ms; }
  auto operator<=>(const Window&) const = default;
};

// Wider than any recording, and still safe to subtract.
inline constexpr Window kAllTime{INT64_MIN / 4, INT64_MAX / 4};

// Its length is negative if the two do not meet.
inline Window Intersection(const Window& a, const Window& b) {
  return {std::max(a.from_ms, b.from_ms), std::min(a.to_ms, b.to_ms)};
}

// The wall and monotonic clocks round differently, so sampled spans this close count as touching.
inline constexpr int64_t kCoverageToleranceMs = 50;

int64_t OverlapMs(const Window& a, const Window& b);
int64_t FloorTo(int64_t time_ms, int64_t step_ms);
int64_t CeilTo(int64_t time_ms, int64_t step_ms);

inline double ToSeconds(int64_t duration_ms) { return static_cast<double>(duration_ms) / 1000; }

// ISO 8601 in UTC, with milliseconds when there are any: 2026-03-01T12:00:05.250Z.
std::string FormatUtc(int64_t unix_ms);

}  // namespace headroom
