#include "schema/model/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr double kLargestSizeBytes = 1e18;
constexpr double kLongestDurationMs = 1000.0 * 365 * kDayMs;

// Takes the leading run of `characters` off `text`.
std::string_view TakeRun(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text = Trim(text.substr(run.size()));
  return run;
}

std::optional<double> TakeNumber(std::string_view& text) {
  return ParseNumber(TakeRun(text, "0123456789."));
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<int64_t> DurationUnitMs(std::string_view unit) {
  if (IsOneOf(unit, {"ms", "msec"})) return 1;
  if (IsOneOf(unit, {"s", "sec", "secs", "second", "seconds"})) return kSecondMs;
  if (IsOneOf(unit, {"m", "min", "mins", "minute", "minutes"})) return kMinuteMs;
  if (IsOneOf(unit, {"h", "hr", "hour", "hours"})) return kHourMs;
  if (IsOneOf(unit, {"d", "day", "days"})) return kDayMs;
  if (IsOneOf(unit, {"w", "week", "weeks"})) return 7 * kDayMs;
  if (IsOneOf(unit, {"y", "year", "years"})) return 365 * kDayMs;
  return std::nullopt;
}

}  // namespace

std::optional<double> ParseNumber(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number) || number < 0) {
    return std::nullopt;
  }
  return number;
}

std::optional<int64_t> ParseSizeBytes(std::string_view text, SizePrefixes prefixes) {
  text = Trim(text);
  std::optional<double> bytes = TakeNumber(text);
  if (!bytes) return std::nullopt;
  const std::string unit = ToLower(text);
  if (!IsOneOf(unit, {"", "b"})) {
    const size_t power = std::string_view("kmgtp").find(unit.front());
    if (power == std::string_view::npos || !IsOneOf(unit.substr(1), {"", "b", "i", "ib"})) {
      return std::nullopt;
    }
    const bool is_decimal = prefixes == SizePrefixes::kSi && unit.find('i') == std::string::npos;
    *bytes *= std::pow(is_decimal ? 1000 : kKiB, power + 1);
  }
  if (*bytes > kLargestSizeBytes) return std::nullopt;
  return std::llround(*bytes);
}

std::optional<int64_t> ParseDurationMs(std::string_view text) {
  // "3M" is left alone: it is months to some tools and minutes to others.
  if (Trim(text).ends_with('M')) return std::nullopt;
  const std::string lower = ToLower(Trim(text));
  text = lower;
  double total_ms = 0;
  do {
    const bool first = text.size() == lower.size();
    const std::optional<double> count = TakeNumber(text);
    const std::string_view unit = TakeRun(text, "abcdefghijklmnopqrstuvwxyz");
    const std::optional<int64_t> unit_ms =
        first && unit.empty() && text.empty() ? kSecondMs : DurationUnitMs(unit);
    if (!count || !unit_ms) return std::nullopt;
    total_ms += *count * static_cast<double>(*unit_ms);
  } while (!text.empty());
  if (total_ms > kLongestDurationMs) return std::nullopt;
  return std::llround(total_ms);
}

std::optional<double> ParseCores(std::string_view text) {
  text = Trim(text);
  const std::optional<double> number = TakeNumber(text);
  if (!number || *number > 1e9 || !IsOneOf(text, {"", "m"})) return std::nullopt;
  return text.empty() ? *number : *number / 1000;
}

std::string FormatBytes(double bytes) {
  constexpr std::array<std::string_view, 7> kUnits{"B", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  size_t power = 0;
  for (; std::abs(bytes) >= 1023.5 && power + 1 < kUnits.size(); ++power) bytes /= kKiB;
  if (power == 0 || std::abs(bytes) >= 999.5) return fmt::format("{:.0f}{}", bytes, kUnits[power]);
  return fmt::format("{:.3g}{}", bytes, kUnits[power]);
}

std::string FormatDuration(int64_t duration_ms) {
  if (duration_ms < 0) return "-" + FormatDuration(-duration_ms);
  if (duration_ms > 0 && duration_ms < kSecondMs) return fmt::format("{}ms", duration_ms);
  if (duration_ms < kMinuteMs) return fmt::format("{:.3g}s", ToSeconds(duration_ms));
  constexpr std::array kUnitsMs{kDayMs, kHourMs, kMinuteMs, kSecondMs};
  constexpr std::string_view kLetters = "dhms";
  size_t unit = 0;
  while (duration_ms < kUnitsMs[unit]) ++unit;
  const int64_t rest = duration_ms % kUnitsMs[unit] / kUnitsMs[unit + 1];
  return fmt::format("{}{}{}", duration_ms / kUnitsMs[unit], kLetters[unit],
                     rest > 0 ? fmt::format("{}{}", rest, kLetters[unit + 1]) : "");
}

}  // namespace headroom
