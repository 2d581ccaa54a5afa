#include "schema/model/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

namespace headroom {

int64_t OverlapMs(const Window& a, const Window& b) {
  return std::max<int64_t>(0, std::min(a.to_ms, b.to_ms) - std::max(a.from_ms, b.from_ms));
}

int64_t FloorTo(int64_t time_ms, int64_t step_ms) {
  return time_ms - (((time_ms % step_ms) + step_ms) % step_ms);
}

int64_t CeilTo(int64_t time_ms, int64_t step_ms) { return -FloorTo(-time_ms, step_ms); }

std::string FormatUtc(int64_t unix_ms) {
  const int64_t whole_ms = FloorTo(unix_ms, kSecondMs);
  const std::time_t unix_s = whole_ms / kSecondMs;
  std::tm utc{};
  if (gmtime_r(&unix_s, &utc) == nullptr) return "";
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                     unix_ms == whole_ms ? "" : fmt::format(".{:03}", unix_ms - whole_ms));
}

}  // namespace headroom
