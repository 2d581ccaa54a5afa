#include "tools/cli/parse_time.h"

#include <chrono>
#include <cmath>
#include <ctime>
#include <string>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr double kLatestUnixS = 253402300799;  // The end of the year 9999.

// Takes what the first fitting pattern matches off `text`.
bool TakePattern(std::string& text, std::initializer_list<const char*> patterns, std::tm& fields) {
  for (const char* pattern : patterns) {
    std::tm parsed = fields;
    const char* rest = strptime(text.c_str(), pattern, &parsed);
    if (rest == nullptr) continue;
    fields = parsed;
    text = std::string(rest);
    return true;
  }
  return false;
}

int64_t TakeFractionMs(std::string& text) {
  if (text.find_first_of(".,") != 0) return 0;
  const size_t end = std::min(text.size(), text.find_first_not_of("0123456789", 1));
  const double fraction = ParseNumber("0." + text.substr(1, end - 1)).value_or(0);
  text.erase(0, end);
  return static_cast<int64_t>((fraction * 1000) + 1e-6);
}

std::tm MidnightOf(int64_t unix_ms, bool in_utc, int64_t offset_s) {
  const std::time_t unix_s = (unix_ms / kSecondMs) + offset_s;
  std::tm fields{};
  if ((in_utc ? gmtime_r(&unix_s, &fields) : localtime_r(&unix_s, &fields)) == nullptr) return {};
  fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
  return fields;
}

int64_t ToUnixMs(std::tm fields, std::optional<int64_t> offset_s) {
  fields.tm_isdst = -1;
  return (offset_s ? timegm(&fields) - *offset_s : std::mktime(&fields)) * kSecondMs;
}

std::optional<int64_t> ParseCalendarMs(std::string text, int64_t now_ms) {
  std::tm fields{};
  const bool has_date = TakePattern(text, {"%Y-%m-%dt", "%Y-%m-%d"}, fields);
  const bool has_time = TakePattern(text, {" %H:%M:%S", " %H:%M"}, fields);
  const int64_t fraction_ms = has_time ? TakeFractionMs(text) : 0;
  std::optional<int64_t> offset_s;
  if (std::tm zone{}; has_time && TakePattern(text, {" utc", " gmt", " z", " %z"}, zone)) {
    offset_s = zone.tm_gmtoff;
  }
  if (!text.empty() || (!has_date && !has_time)) return std::nullopt;
  if (has_date) {
    const std::chrono::year_month_day date{std::chrono::year(fields.tm_year + 1900),
                                           std::chrono::month(fields.tm_mon + 1),
                                           std::chrono::day(fields.tm_mday)};
    if (!date.ok() || date.year() < std::chrono::year(1900)) return std::nullopt;
  } else {
    const std::tm today = MidnightOf(now_ms, offset_s.has_value(), offset_s.value_or(0));
    fields.tm_year = today.tm_year;
    fields.tm_mon = today.tm_mon;
    fields.tm_mday = today.tm_mday;
    if (ToUnixMs(fields, offset_s) > now_ms + kMinuteMs) --fields.tm_mday;
  }
  return ToUnixMs(fields, offset_s) + fraction_ms;
}

}  // namespace

std::optional<int64_t> ParseTimeMs(std::string_view text, int64_t now_ms) {
  text = Trim(text);
  const std::string lower = ToLower(text);
  if (lower == "now") return now_ms;
  if (lower == "today" || lower == "yesterday") {
    std::tm midnight = MidnightOf(now_ms, false, 0);
    midnight.tm_mday -= lower == "today" ? 0 : 1;
    return ToUnixMs(midnight, std::nullopt);
  }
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
