#include "schema/model/calendar.h"

#include <array>
#include <chrono>
#include <cstring>
#include <ctime>
#include <string>

#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr const char* kDigits = "0123456789";

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

// Takes what the first fitting pattern of strptime matches off `text`.
bool TakePattern(const char*& text, std::initializer_list<const char*> patterns, std::tm& fields) {
  for (const char* pattern : patterns) {
    std::tm parsed = fields;
    const char* rest = strptime(text, pattern, &parsed);
    if (rest == nullptr) continue;
    fields = parsed;
    text = rest;
    return true;
  }
  return false;
}

// Takes one field for each of strptime's `letters`, with any punctuation before it.
bool TakeFields(const char*& text, std::string_view letters, std::tm& fields) {
  const char* rest = text;
  std::tm parsed = fields;
  for (const char letter : letters) {
    const char* start = rest += std::strspn(rest, " ,./-_");
    if (!TakePattern(rest, {std::array{'%', letter, '\0'}.data()}, parsed)) return false;
    // strptime would take the 2 of 25 for a month, and the hour of 13:15 for a year.
    const bool is_cut_short = IsDigit(*rest) && (letter == 'y' || rest - start == 1);
    if (is_cut_short || (letter == 'Y' && rest - start != 4) || (letter == 'y' && *rest == ':'))
      return false;
    if (letter == 'b' && parsed.tm_mon == 8) TakePattern(rest, {"t"}, parsed);  // Sept
    if (letter == 'd' && *rest >= 'a') TakePattern(rest, {"st", "nd", "rd", "th"}, parsed);
  }
  text = rest;
  fields = parsed;
  return true;
}

bool TakeDate(const char*& text, std::optional<DateOrder> order, std::tm& fields) {
  if (*text >= 'a') TakeFields(text, "a", fields);
  for (const char* letters : {"Ymd", "Ybd", "dbY", "dby", "bdY", "bdy"}) {
    if (TakeFields(text, letters, fields)) return true;
  }
  if (!order) return false;
  const auto index = static_cast<size_t>(*order);
  return TakeFields(text, std::array{"dmY", "mdY", "Ymd"}.at(index), fields) ||
         TakeFields(text, std::array{"dmy", "mdy", "ymd"}.at(index), fields);
}

std::optional<int64_t> TakeClockMs(const char*& text) {
  std::tm clock{};
  if (TakePattern(text, {" 24:00:00", " 24:00"}, clock)) return kDayMs;
  const bool is_compact = std::strspn(text + std::strspn(text, " "), kDigits) >= 4;
  if (!(is_compact ? TakePattern(text, {" %H%M%S", " %H%M"}, clock)
                   : TakePattern(text, {" %H:%M:%S", " %H:%M"}, clock))) {
    return std::nullopt;
  }
  int64_t clock_ms =
      (clock.tm_hour * kHourMs) + (clock.tm_min * kMinuteMs) + (clock.tm_sec * kSecondMs);
  if (*text == '.' || (*text == ',' && IsDigit(text[1]))) {
    const std::string digits(text + 1, std::strspn(text + 1, kDigits));
    clock_ms += std::stoi((digits + "000").substr(0, 3));
    text += digits.size() + 1;
  }
  if (clock.tm_hour > 12) return clock_ms;
  if (TakePattern(text, {" pm"}, clock)) return (clock_ms % (12 * kHourMs)) + (12 * kHourMs);
  return TakePattern(text, {" am"}, clock) ? clock_ms % (12 * kHourMs) : clock_ms;
}

std::optional<int64_t> TakeOffsetMs(const char*& text) {
  std::tm zone{};
  if (text[std::strspn(text, " ")] != 'z' && TakePattern(text, {" %z"}, zone))
    return zone.tm_gmtoff * kSecondMs;
  // strptime wants two digits for the hour, which GMT+1 lacks.
  for (const int sign : {1, -1}) {
    if (TakePattern(text, {sign > 0 ? " +%H:%M" : " -%H:%M", sign > 0 ? " +%H" : " -%H"}, zone)) {
      return sign * ((zone.tm_hour * kHourMs) + (zone.tm_min * kMinuteMs));
    }
  }
  return std::nullopt;
}

void TakeZone(const char*& text, WrittenTime& time) {
  std::tm unused{};
  const bool is_utc = TakePattern(text, {" utc", " gmt", " z"}, unused);
  time.offset_ms = TakeOffsetMs(text);
  if (is_utc && !time.offset_ms) {
    time.offset_ms = 0;
    return;
  }
  // After the offset, Go writes the zone's name, or else the offset again.
  if (time.offset_ms) TakeOffsetMs(text);
  const char* name = text + std::strspn(text, " ");
  const size_t letters = std::strspn(name, "abcdefghijklmnopqrstuvwxyz");
  time.names_zone = letters >= 3 && letters <= 5;
  if (time.names_zone) text = name + letters;
}

int64_t LocalOffsetMs(int64_t unix_ms) {
  const std::time_t unix_s = unix_ms / kSecondMs;
  std::tm fields{};
  return localtime_r(&unix_s, &fields) == nullptr ? 0 : fields.tm_gmtoff * kSecondMs;
}

}  // namespace

std::optional<WrittenTime> ParseWrittenTime(std::string_view text, std::optional<DateOrder> order) {
  const std::string plain = ReplaceAll(ReplaceAll(ToLower(text), "\u00a0", " "), "\u202f", " ");
  const char* rest = plain.c_str();
  std::tm fields{};
  bool has_date = TakeDate(rest, order, fields);
  // `date` puts the year last: Wed Mar 15 13:15:00 UTC 2023.
  const bool awaits_year = !has_date && TakeFields(rest, "bd", fields);
  if (has_date) TakePattern(rest, {"t", "_", ":", ", at", " at", ",", ".", " - ", "-"}, fields);
  WrittenTime time{.clock_ms = TakeClockMs(rest)};
  if (time.clock_ms || (has_date && std::strpbrk(rest, kDigits) == nullptr)) TakeZone(rest, time);
  if (awaits_year) has_date = TakeFields(rest, "Y", fields);
  if (rest != plain.c_str() + plain.size() || (!has_date && (awaits_year || !time.clock_ms)))
    return std::nullopt;
  // 2026-13-01 is a wrong date, and not 20:26 in the zone -13.
  if (!has_date && std::strspn(plain.c_str(), kDigits) == 4 && plain[4] == '-') return std::nullopt;
  if (!has_date) return time;
  const auto date = std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!date.ok() || fields.tm_year < 0) return std::nullopt;
  time.midnight_ms = std::chrono::sys_days(date).time_since_epoch().count() * kDayMs;
  return time;
}

bool IsCompactDate(std::string_view text) {
  return (text.size() == 8 || text.size() == 12 || text.size() == 14) && text.starts_with("20") &&
         text.find_first_not_of(kDigits) == std::string_view::npos;
}

LocalInstant FromLocalTime(int64_t wall_ms) {
  const int64_t before_ms = LocalOffsetMs(wall_ms - kDayMs);
  const int64_t after_ms = LocalOffsetMs(wall_ms + kDayMs);
  if (before_ms == after_ms) return {wall_ms - before_ms};
  const bool fits_before = LocalOffsetMs(wall_ms - before_ms) == before_ms;
  const bool fits_after = LocalOffsetMs(wall_ms - after_ms) == after_ms;
  return {wall_ms - (fits_after && !fits_before ? after_ms : before_ms), fits_before != fits_after};
}

std::optional<int64_t> ParseCalendarMs(std::string_view text, std::optional<int64_t> now_ms) {
  const std::optional<WrittenTime> time = ParseWrittenTime(text);
  if (!time || (time->names_zone && !time->offset_ms)) return std::nullopt;
  const auto instant_of = [&](int64_t wall_ms) {
    return time->offset_ms ? wall_ms - *time->offset_ms : FromLocalTime(wall_ms).unix_ms;
  };
  if (time->midnight_ms) return instant_of(time->wall_ms());
  if (!now_ms) return std::nullopt;
  const int64_t today_ms =
      FloorTo(*now_ms + time->offset_ms.value_or(LocalOffsetMs(*now_ms)), kDayMs) + time->wall_ms();
  return instant_of(instant_of(today_ms) > *now_ms + kMinuteMs ? today_ms - kDayMs : today_ms);
}

int64_t LocalMidnightMs(int64_t unix_ms, int days_before) {
  return FromLocalTime(FloorTo(unix_ms + LocalOffsetMs(unix_ms), kDayMs) - (days_before * kDayMs))
      .unix_ms;
}

}  // namespace headroom
