#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace headroom {

enum class DateOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };

// A date, a time of day or both, before any zone is applied.
struct WrittenTime {
  std::optional<int64_t> midnight_ms;  // As if in UTC.
  std::optional<int64_t> clock_ms;
  std::optional<int64_t> offset_ms;
  bool names_zone = false;  // By an abbreviation, which may stand for several.

  [[nodiscard]] int64_t wall_ms() const { return midnight_ms.value_or(0) + clock_ms.value_or(0); }
};

// ISO 8601 and the other usual spellings. A date of numbers that does not begin with a year of four
// digits needs `order`. Nothing before the year 1900, so Go's zero time is no time.
std::optional<WrittenTime> ParseWrittenTime(std::string_view text,
                                            std::optional<DateOrder> order = std::nullopt);

// Such as 20260301 or 20260301120000, which would be no plausible Unix time.
bool IsCompactDate(std::string_view text);

// The instant at which the process's zone shows this time. Where a change of the clocks repeats or
// skips the time, it is read with the offset from before the change, and is not certain.
struct LocalInstant {
  int64_t unix_ms = 0;
  bool is_certain = true;
};
LocalInstant FromLocalTime(int64_t wall_ms);

// In local time unless it has an offset. Given `now_ms`, a time of day alone is the latest such.
std::optional<int64_t> ParseCalendarMs(std::string_view text,
                                       std::optional<int64_t> now_ms = std::nullopt);
int64_t LocalMidnightMs(int64_t unix_ms, int days_before);

}  // namespace headroom
