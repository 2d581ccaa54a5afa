#include "recorder/ingest/cell_time.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cmath>
#include <ctime>
#include <string>

#include "recorder/ingest/cell_number.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kDayNames{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

// The parts of a cell, before it is known which number of the date is which.
struct SpelledTime {
  std::array<int, 3> numbers{};
  std::array<size_t, 3> widths{};
  size_t count = 0;
  int named_month = 0;
  bool dotted = false;
  std::optional<int64_t> clock_ms;
  std::optional<int64_t> offset_ms;
  bool names_zone = false;  // By an abbreviation, which may stand for several.
};

bool IsAsciiDigit(char c) { return c >= '0' && c <= '9'; }
bool IsAsciiLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

template <typename Test>
std::string_view TakeWhile(std::string_view& text, const Test& test) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

int DigitsValue(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = (value * 10) + (digit - '0');
  return value;
}

bool SetClock(std::string_view hours, std::string_view minutes, std::string_view seconds,
              std::string_view& rest, SpelledTime& time) {
  if (time.clock_ms || hours.size() > 2 || minutes.size() != 2 || seconds.size() > 2) return false;
  int64_t clock_ms = (DigitsValue(hours) * kHourMs) + (DigitsValue(minutes) * kMinuteMs) +
                     (DigitsValue(seconds) * kSecondMs);
  if (!seconds.empty() && rest.size() > 1 && (rest[0] == '.' || rest[0] == ',') &&
      IsAsciiDigit(rest[1])) {
    rest.remove_prefix(1);
    clock_ms += DigitsValue((std::string(TakeWhile(rest, IsAsciiDigit)) + "00").substr(0, 3));
  }
  time.clock_ms = clock_ms;
  return clock_ms <= kDayMs && DigitsValue(minutes) < 60 && DigitsValue(seconds) <= 60;
}

bool TakeDigitsOfTime(std::string_view& text, SpelledTime& time) {
  std::string_view digits = TakeWhile(text, IsAsciiDigit);
  if (text.starts_with(':') && digits.size() <= 2) {
    const auto after_colon = [&] {
      if (!text.starts_with(':')) return std::string_view();
      text.remove_prefix(1);
      return TakeWhile(text, IsAsciiDigit);
    };
    const std::string_view minutes = after_colon();
    const std::string_view seconds = after_colon();
    return SetClock(digits, minutes, seconds, text, time);
  }
  if (time.count == 0 && digits.size() >= 8) {  // 20240102, which the clock may follow.
    time.numbers = {DigitsValue(digits.substr(0, 4)), DigitsValue(digits.substr(4, 2)),
                    DigitsValue(digits.substr(6, 2))};
    time.widths = {4, 2, 2};
    time.count = 3;
    digits.remove_prefix(8);
    if (digits.empty()) return true;
  }
  if (time.count == 3) {
    return digits.size() >= 4 &&
           SetClock(digits.substr(0, 2), digits.substr(2, 2), digits.substr(4), text, time);
  }
  if (digits.size() > 4) return false;
  time.dotted = time.dotted || (time.count == 0 && text.starts_with('.'));
  time.numbers[time.count] = DigitsValue(digits);
  time.widths[time.count++] = digits.size();
  return true;
}

bool TakeWordOfTime(std::string_view& text, SpelledTime& time) {
  const std::string word = ToLower(TakeWhile(text, IsAsciiLetter));
  const auto begins = [&](std::string_view name) {
    return word.size() >= 3 && name.starts_with(word);
  };
  if (word == "t") return true;
  if (word == "z" || word == "utc" || word == "gmt") {
    time.offset_ms = time.offset_ms.value_or(0);
  } else if (word == "am" || word == "pm") {
    if (!time.clock_ms || *time.clock_ms >= 13 * kHourMs) return false;
    time.clock_ms = (*time.clock_ms % (12 * kHourMs)) + (word == "pm" ? 12 * kHourMs : 0);
  } else if (const auto* month = std::ranges::find_if(kMonthNames, begins);
             month != kMonthNames.end()) {
    time.named_month = static_cast<int>(month - kMonthNames.begin()) + 1;
  } else if (word != "at" && word != "st" && word != "nd" && word != "rd" && word != "th" &&
             std::ranges::none_of(kDayNames, begins)) {
    time.names_zone = true;
    return time.clock_ms && word.size() >= 3 && word.size() <= 5;
  }
  return true;
}

std::optional<SpelledTime> SplitTime(std::string_view text) {
  SpelledTime time;
  while (!text.empty()) {
    const char first = text.front();
    bool understood = true;
    if (IsAsciiDigit(first)) {
      understood = TakeDigitsOfTime(text, time);
    } else if (IsAsciiLetter(first)) {
      understood = TakeWordOfTime(text, time);
    } else if (time.clock_ms && time.count >= 1 && (first == '+' || first == '-')) {
      time.offset_ms = ParseZoneOffsetMs(TakeUntil(text, ' '));
      understood = time.offset_ms.has_value();
    } else {
      // The bytes above ASCII are those of the no-break spaces.
      understood = std::string_view(" -/.,:_\xc2\xa0\xe2\x80\xaf").find(first) != std::string::npos;
      text.remove_prefix(1);
    }
    if (!understood) return std::nullopt;
  }
  return time.count == (time.named_month == 0 ? 3 : 2) ? std::optional(time) : std::nullopt;
}

std::optional<DateOrder> OrderShownBy(const SpelledTime& time) {
  if (time.widths[0] == 4) return DateOrder::kYearFirst;
  if (time.dotted || time.numbers[0] > 12) return DateOrder::kDayFirst;
  return time.numbers[1] > 12 ? std::optional(DateOrder::kMonthFirst) : std::nullopt;
}

std::chrono::year_month_day DateOf(const SpelledTime& time,
                                   const std::function<DateOrder()>& date_order) {
  const auto date = [](int year, int month, int day) {
    const int century = year < 70 ? 2000 : 1900;
    return std::chrono::year(year < 100 ? century + year : year) / std::min(month, 13) /
           std::min(day, 32);
  };
  const auto [first, second, third] = time.numbers;
  if (time.named_month != 0) {
    return time.widths[0] == 4 ? date(first, time.named_month, second)
                               : date(second, time.named_month, first);
  }
  const DateOrder order = time.widths[0] == 4 ? DateOrder::kYearFirst : date_order();
  if (order == DateOrder::kYearFirst) return date(first, second, third);
  return order == DateOrder::kDayFirst ? date(third, second, first) : date(third, first, second);
}

int64_t LocalOffsetMs(int64_t unix_ms) {
  const std::time_t unix_s = unix_ms / kSecondMs;
  std::tm fields{};
  if (localtime_r(&unix_s, &fields) == nullptr) return 0;
  return fields.tm_gmtoff * kSecondMs;
}

int64_t FromLocalMs(int64_t wall_ms) {
  const int64_t before_ms = LocalOffsetMs(wall_ms - kDayMs);
  const int64_t after_ms = LocalOffsetMs(wall_ms + kDayMs);
  if (before_ms == after_ms) return wall_ms - before_ms;
  const bool fits_before = LocalOffsetMs(wall_ms - before_ms) == before_ms;
  if (fits_before == (LocalOffsetMs(wall_ms - after_ms) == after_ms)) {
    throw BadCell(
        "is in the hour that a change of the clocks repeats or skips: write its offset, or give "
        "--zone a fixed one such as +01:00");
  }
  return wall_ms - (fits_before ? before_ms : after_ms);
}

std::optional<int64_t> UnixTimeMs(std::string_view cell) {
  const bool compact_date = (cell.size() == 8 || cell.size() == 12 || cell.size() == 14) &&
                            cell.starts_with("20") && std::ranges::all_of(cell, IsAsciiDigit);
  const bool has_dash = cell.size() > 4 && cell[4] == '-';
  std::optional<double> number =
      compact_date || has_dash ? std::nullopt : ParseCellNumber(cell, [] { return '.'; });
  if (!number) return std::nullopt;
  if (cell.find_first_of("eE") < 10) {
    throw BadCell("has lost digits, as in a spreadsheet: save the column as whole numbers");
  }
  if (*number > 30'000 && *number < 70'000 && *number != std::floor(*number)) {
    throw BadCell("looks like a spreadsheet's day number: save the column as dates");
  }
  // Each unit's plausible times are a thousand times those of the one before.
  double unix_ms = *number * kSecondMs;
  for (int finer = 0; finer < 3 && unix_ms >= 1e14; ++finer) unix_ms /= 1000;
  return std::llround(std::clamp(unix_ms, -1.0, 1e14));
}

}  // namespace

std::optional<int64_t> ParseZoneOffsetMs(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  std::string digits(text.substr(1));
  std::erase(digits, ':');
  if (digits.size() <= 2) digits += "00";
  if (digits.size() < 3 || digits.size() > 4 || !std::ranges::all_of(digits, IsAsciiDigit)) {
    return std::nullopt;
  }
  const int number = DigitsValue(digits);
  if (number > 1400 || number % 100 >= 60) return std::nullopt;
  return ((number / 100 * kHourMs) + (number % 100 * kMinuteMs)) * (text.front() == '-' ? -1 : 1);
}

std::optional<DateOrder> DateOrderShownBy(std::string_view cell) {
  const std::optional<SpelledTime> time = SplitTime(cell);
  if (!time || time->named_month != 0 || time->widths[0] == 4) return std::nullopt;
  return OrderShownBy(*time);
}

int64_t ParseCellTimeMs(std::string_view cell, const std::optional<Zone>& zone,
                        const std::function<DateOrder()>& date_order) {
  std::optional<int64_t> unix_ms = UnixTimeMs(cell);
  if (!unix_ms) {
    const std::optional<SpelledTime> time = SplitTime(cell);
    if (!time) throw BadCell("is not a time: write it as 2026-03-01T12:00:00Z, or in Unix seconds");
    const std::chrono::year_month_day date = DateOf(*time, date_order);
    if (!date.ok()) throw BadCell("is not a day of the calendar: correct it, or give --date-order");
    if (time->names_zone && !time->offset_ms && !zone) {
      throw BadCell("names a zone by an abbreviation, which may mean several: give --zone");
    }
    const int64_t wall_ms = (std::chrono::sys_days(date).time_since_epoch().count() * kDayMs) +
                            time->clock_ms.value_or(0);
    const Zone assumed = zone.value_or(Zone{});
    unix_ms = !time->offset_ms && assumed.local
                  ? FromLocalMs(wall_ms)
                  : wall_ms - time->offset_ms.value_or(assumed.offset_ms);
  }
  if (*unix_ms < 0 || *unix_ms >= kLatestImportedMs) {
    throw BadCell("is not between the years 1970 and 2200: correct it");
  }
  return *unix_ms;
}

}  // namespace headroom
