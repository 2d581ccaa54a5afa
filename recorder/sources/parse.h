#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace headroom {

// Parsers of the kernel's text files. A file that could not be read is passed as nothing, and
// whatever is missing or malformed comes back as nothing.
using FileText = std::optional<std::string_view>;
using Count = std::optional<int64_t>;

// cgroup v1 writes "no limit" as a giant number, and a counter this high has wrapped below zero.
inline constexpr uint64_t kImpossiblyLarge = uint64_t{1} << 62U;

std::optional<uint64_t> ParseUnsigned(FileText text);
// A number below kImpossiblyLarge, with blanks around it or not.
Count ParseCount(FileText text);

// For pages, KiB and clock ticks: nothing if it is so large that another unit could overflow.
Count Plausible(Count count);

// Takes the next blank-separated word off `text`.
std::string_view TakeWord(std::string_view& text);

struct Wanted {
  std::string_view key;
  Count* count;
};
// Picks from lines of "key number" in one pass. A key in /proc/meminfo includes its colon.
void PickCounts(FileText text, std::initializer_list<Wanted> wanted);
Count PickCount(FileText text, std::string_view key);

// The microseconds for which some task was stalled, from a pressure file.
Count ParseStallUs(FileText text);
// The number of CPUs in a list such as "0-3,8".
Count CountCpus(FileText text);

}  // namespace headroom
