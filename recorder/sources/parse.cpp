#include "recorder/sources/parse.h"

#include <charconv>

#include "schema/model/text.h"

namespace headroom {

std::optional<uint64_t> ParseUnsigned(FileText text) {
  if (!text) return std::nullopt;
  const std::string_view digits = Trim(*text);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

Count ParseCount(FileText text) {
  const std::optional<uint64_t> number = ParseUnsigned(text);
  return number && *number < kImpossiblyLarge ? Count(*number) : std::nullopt;
}

Count Plausible(Count count) {
  constexpr int64_t kLargestPlausible = int64_t{1} << 44;
  return count < kLargestPlausible ? count : std::nullopt;
}

std::string_view TakeWord(std::string_view& text) {
  const auto is_blank = [](char letter) { return letter <= ' ' && letter >= 0; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  size_t length = 0;
  while (length < text.size() && !is_blank(text[length])) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

void PickCounts(FileText text, std::initializer_list<Wanted> wanted) {
  size_t missing = wanted.size();
  for (std::string_view lines = text.value_or(""); missing > 0 && !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    const std::string_view key = TakeWord(line);
    for (const Wanted& each : wanted) {
      if (key != each.key) continue;
      *each.count = ParseCount(TakeWord(line));
      --missing;
    }
  }
}

Count PickCount(FileText text, std::string_view key) {
  Count count;
  PickCounts(text, {{key, &count}});
  return count;
}

Count ParseStallUs(FileText text) {
  constexpr std::string_view kTotal = "total=";
  for (std::string_view lines = text.value_or(""); !lines.empty();) {
    const std::string_view line = TakeUntil(lines, '\n');
    const size_t total = line.find(kTotal);
    if (line.starts_with("some ") && total != std::string_view::npos) {
      return ParseCount(line.substr(total + kTotal.size()));
    }
  }
  return std::nullopt;
}

Count CountCpus(FileText text) {
  constexpr int64_t kMostCpus = 1'000'000;
  int64_t cpus = 0;
  for (std::string_view ranges = Trim(text.value_or("")); !ranges.empty();) {
    std::string_view range = TakeUntil(ranges, ',');
    const Count first = ParseCount(TakeUntil(range, '-'));
    const Count last = range.empty() ? first : ParseCount(range);
    if (!first || !last || *last < *first || *last > kMostCpus) return std::nullopt;
    cpus += *last - *first + 1;
  }
  return cpus > 0 ? Count(cpus) : std::nullopt;
}

}  // namespace headroom
