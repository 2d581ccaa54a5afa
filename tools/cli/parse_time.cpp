#include "tools/cli/parse_time.h"

#include <cmath>
#include <string>

#include "schema/model/calendar.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr double kLatestUnixS = 253402300799;  // The end of the year 9999.

}  // namespace

std::optional<int64_t> ParseTimeMs(std::string_view text, int64_t now_ms) {
  text = Trim(text);
  const std::string lower = ToLower(text);
  if (lower == "now") return now_ms;
  if (lower == "today" || lower == "yesterday") {
    return LocalMidnightMs(now_ms, lower == "today" ? 0 : 1);
  }
  if (IsCompactDate(text)) return ParseCalendarMs(text);
  const bool is_month = text.size() == 7 && text[4] == '-';
  if (is_month) return ParseCalendarMs(lower + "-01");
  if (const std::optional<double> unix_s =
          ParseNumber(text.substr(text.starts_with('@') ? 1 : 0))) {
    return *unix_s <= kLatestUnixS ? std::optional(std::llround(*unix_s * 1000)) : std::nullopt;
  }
  if (text.starts_with('-')) text.remove_prefix(1);
  if (lower.ends_with(" ago")) text.remove_suffix(4);
  if (const std::optional<int64_t> ago_ms = ParseDurationMs(text)) return now_ms - *ago_ms;
  return ParseCalendarMs(lower, now_ms);
}

}  // namespace headroom
