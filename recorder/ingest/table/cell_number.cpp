#include "recorder/ingest/table/cell_number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

std::optional<double> PlainNumber(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end() && std::isfinite(number)
             ? std::optional(number)
             : std::nullopt;
}

bool ReadsBothWays(std::string_view text) {
  if (text.size() < 5 || text.size() > 7 || text.front() == '0') return false;
  const size_t mark = text.size() - 4;
  return (text[mark] == '.' || text[mark] == ',') && text.find_first_not_of("0123456789") == mark &&
         text.find_last_not_of("0123456789") == mark;
}

char OtherMark(char mark) { return mark == '.' ? ',' : '.'; }

// Nothing if the groups are not of three digits.
std::optional<std::string> WithoutGrouping(std::string_view text, char decimal_mark) {
  std::string plain(text);
  const char group_mark = OtherMark(decimal_mark);
  for (const std::string_view space : {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99", " ", "'"}) {
    plain = ReplaceAll(std::move(plain), space, std::string(1, group_mark));
  }
  for (size_t place = plain.find(group_mark); place != std::string::npos;
       place = plain.find(group_mark, place)) {
    const size_t end = std::min(plain.size(), plain.find_first_not_of("0123456789", place + 1));
    if (place == 0 || end != place + 4 || plain.find(decimal_mark) < place) return std::nullopt;
    plain.erase(place, 1);
  }
  std::ranges::replace(plain, decimal_mark, '.');
  return plain;
}

}  // namespace

bool IsBlankCell(std::string_view cell) {
  static constexpr std::array<std::string_view, 11> kWords{
      "na",      "n/a", "#n/a", "nan",          "null",        "none",
      "unknown", "\\n", "-",    "\xe2\x80\x93", "\xe2\x80\x94"};
  if (cell.empty()) return true;
  if (cell.front() >= '0' && cell.front() <= '9') return false;
  return std::ranges::count(kWords, ToLower(cell)) > 0;
}

std::string_view WithoutUnit(std::string_view cell) {
  return cell.substr(0, cell.find_last_of("0123456789") + 1);
}

std::optional<char> DecimalMarkShownBy(std::string_view cell) {
  cell = WithoutUnit(cell);
  const size_t last = cell.find_last_of(".,");
  if (last == std::string_view::npos || ReadsBothWays(cell)) return std::nullopt;
  return cell.find(cell[last]) == last ? cell[last] : OtherMark(cell[last]);
}

std::optional<double> ParseCellNumber(std::string_view cell,
                                      const std::function<char()>& decimal_mark) {
  constexpr size_t kLongestNumberBytes = 400;
  if (cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.size() > kLongestNumberBytes) return std::nullopt;
  const bool two_ways = ReadsBothWays(cell);
  if (const std::optional<double> plain = PlainNumber(cell)) {
    if (!two_ways || decimal_mark() == '.') return plain;
  }
  const std::optional<std::string> plain =
      WithoutGrouping(cell, two_ways ? decimal_mark() : DecimalMarkShownBy(cell).value_or('.'));
  return plain ? PlainNumber(*plain) : std::nullopt;
}

std::optional<double> ParseClockSeconds(std::string_view cell) {
  const bool has_days = cell.find('-') != std::string_view::npos;
  const auto colons = std::ranges::count(cell, ':');
  if (colons != 2 && (colons != 1 || has_days)) return std::nullopt;
  const std::optional<double> days = has_days ? ParseNumber(TakeUntil(cell, '-')) : 0;
  const std::optional<double> hours = colons == 2 ? ParseNumber(TakeUntil(cell, ':')) : 0;
  const std::optional<double> minutes = ParseNumber(TakeUntil(cell, ':'));
  const std::optional<double> seconds = ParseNumber(cell);
  if (!days || !hours || !minutes || !seconds) return std::nullopt;
  const double total_s = (((*days * 24) + *hours) * 60 + *minutes) * 60 + *seconds;
  return *seconds < 60 && total_s < 1e12 ? std::optional(total_s) : std::nullopt;
}

}  // namespace headroom
