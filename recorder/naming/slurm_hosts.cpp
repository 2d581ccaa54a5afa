#include "recorder/naming/slurm_hosts.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/naming/path_words.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Splits a host list at the commas outside its brackets.
std::vector<std::string_view> HostPatternsOf(std::string_view host_list) {
  std::vector<std::string_view> patterns;
  size_t start = 0;
  bool in_brackets = false;
  for (size_t at = 0; at < host_list.size(); ++at) {
    in_brackets = host_list[at] == '[' || (in_brackets && host_list[at] != ']');
    if (in_brackets || host_list[at] != ',') continue;
    patterns.push_back(host_list.substr(start, at - start));
    start = at + 1;
  }
  patterns.push_back(host_list.substr(start));
  return patterns;
}

// Whether `digits` is among 01-04,07, with the same padding.
bool RangesHave(std::string_view ranges, std::string_view digits) {
  const std::optional<int64_t> number = ParseDigits(digits);
  while (number && !ranges.empty()) {
    std::string_view range = TakeUntil(ranges, ',');
    const std::string_view low = TakeUntil(range, '-');
    if (ParseDigits(low) <= number && number <= ParseDigits(range.empty() ? low : range) &&
        digits == fmt::format("{:0{}}", *number, low.size())) {
      return true;
    }
  }
  return false;
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes a character off the host's name.
bool HostPatternHas(std::string_view pattern, std::string_view host) {
  const size_t open = pattern.find('[');
  if (open == std::string_view::npos) return pattern == host;
  if (!host.starts_with(TakeUntil(pattern, '['))) return false;
  host.remove_prefix(open);
  const std::string_view ranges = TakeUntil(pattern, ']');
  for (size_t length = 1; length <= host.size(); ++length) {
    if (RangesHave(ranges, host.substr(0, length)) &&
        HostPatternHas(pattern, host.substr(length))) {
      return true;
    }
  }
  return false;
}

// Adds each name that starts with `prefix` and goes on by `pattern`. False if it cannot.
bool ExpandHostPattern(std::string prefix, std::string_view pattern, size_t most,
                       std::vector<std::string>& hosts) {
  constexpr size_t kLongestHostBytes = 255;
  const bool has_ranges = pattern.find('[') != std::string_view::npos;
  prefix += TakeUntil(pattern, '[');
  if (prefix.size() > kLongestHostBytes) return false;
  if (!has_ranges) return !hosts.emplace_back(std::move(prefix)).empty() && hosts.size() <= most;
  if (pattern.find(']') == std::string_view::npos) return false;
  std::string_view ranges = TakeUntil(pattern, ']');
  do {
    std::string_view range = TakeUntil(ranges, ',');
    const std::string_view low = TakeUntil(range, '-');
    const int64_t first = ParseDigits(low).value_or(-1);
    const int64_t last = ParseDigits(range.empty() ? low : range).value_or(-1);
    if (first < 0 || last < first || last > INT32_MAX) return false;
    for (int64_t number = first; number <= last; ++number) {
      const std::string start = fmt::format("{}{:0{}}", prefix, number, low.size());
      if (!ExpandHostPattern(start, pattern, most, hosts)) return false;
    }
  } while (!ranges.empty());
  return true;
}

}  // namespace

bool HostListHas(std::string_view host_list, std::string_view host) {
  return !host.empty() &&
         std::ranges::any_of(HostPatternsOf(host_list), [&](std::string_view pattern) {
           return HostPatternHas(pattern, host);
         });
}

std::vector<std::string> ExpandHostList(std::string_view host_list, size_t most) {
  std::vector<std::string> hosts;
  for (const std::string_view pattern : HostPatternsOf(host_list)) {
    if (!ExpandHostPattern("", pattern, most, hosts)) return {};
  }
  return hosts;
}

}  // namespace headroom
