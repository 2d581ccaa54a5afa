#include "recorder/ingest/table/cell_time.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "recorder/ingest/table/cell_number.h"

namespace headroom {
namespace {

std::optional<int64_t> UnixTimeMs(std::string_view cell) {
  const bool has_dash = cell.size() > 4 && cell[4] == '-';
  std::optional<double> number =
      IsCompactDate(cell) || has_dash ? std::nullopt : ParseCellNumber(cell, [] { return '.'; });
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

WrittenTime WrittenTimeOf(std::string_view cell, const std::function<DateOrder()>& date_order) {
  std::optional<WrittenTime> time = ParseWrittenTime(cell);
  const auto fits = [&](DateOrder order) { return ParseWrittenTime(cell, order).has_value(); };
  if (!time &&
      (fits(DateOrder::kDayFirst) || fits(DateOrder::kMonthFirst) || fits(DateOrder::kYearFirst))) {
    time = ParseWrittenTime(cell, date_order());
    if (!time) throw BadCell("is not a day of the calendar: correct it, or give --date-order");
  }
  if (time && time->midnight_ms) return *time;
  throw BadCell("is not a time: write it as 2026-03-01T12:00:00Z, or in Unix seconds");
}

int64_t InstantOf(const WrittenTime& time, const std::optional<Zone>& zone) {
  if (time.offset_ms) return time.wall_ms() - *time.offset_ms;
  if (time.names_zone && !zone) {
    throw BadCell("names a zone by an abbreviation, which may mean several: give --zone");
  }
  if (!zone || !zone->local) return time.wall_ms() - zone.value_or(Zone{}).offset_ms;
  const auto [unix_ms, is_certain] = FromLocalTime(time.wall_ms());
  if (is_certain) return unix_ms;
  throw BadCell(
      "is in the hour that a change of the clocks repeats or skips: write its offset, or give "
      "--zone a fixed one such as +01:00");
}

}  // namespace

std::optional<DateOrder> DateOrderShownBy(std::string_view cell) {
  if (ParseWrittenTime(cell)) return std::nullopt;
  const bool fits_day_first = ParseWrittenTime(cell, DateOrder::kDayFirst).has_value();
  const bool is_dotted = cell.substr(0, 3).find('.') != std::string_view::npos;
  const bool fits_month_first = !is_dotted && ParseWrittenTime(cell, DateOrder::kMonthFirst);
  if (fits_day_first == fits_month_first) return std::nullopt;
  return fits_day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

int64_t ParseCellTimeMs(std::string_view cell, const std::optional<Zone>& zone,
                        const std::function<DateOrder()>& date_order) {
  const std::optional<int64_t> unix_ms = UnixTimeMs(cell);
  const int64_t time_ms = unix_ms ? *unix_ms : InstantOf(WrittenTimeOf(cell, date_order), zone);
  if (time_ms < 0 || time_ms >= kLatestImportedMs) {
    throw BadCell("is not between the years 1970 and 2200: correct it");
  }
  return time_ms;
}

}  // namespace headroom
