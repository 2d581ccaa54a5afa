#include "recorder/sources/process_stat.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

namespace headroom {

double ProcessStat::rss_bytes() const {
  return static_cast<double>(rss_pages.value_or(0)) * getpagesize();
}

std::optional<ProcessStat> ParseProcessStat(FileText text) {
  if (!text) return std::nullopt;
  // The name may hold blanks, parentheses and newlines, so only the last ")" ends it.
  const size_t open = text->find('(');
  const size_t close = text->rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  std::string_view rest = text->substr(close + 1);
  const std::string_view state = TakeWord(rest);
  std::array<Count, 25> field;  // Numbered as in proc(5).
  for (size_t number = 4; number < field.size(); ++number)
    field[number] = ParseCount(TakeWord(rest));
  const Count pid = ParseCount(text->substr(0, open));
  const Count parent_pid = field[4];
  const Count start_ticks = Plausible(field[22]);
  if (!pid || !parent_pid || !start_ticks) return std::nullopt;
  return ProcessStat{.pid = *pid,
                     .comm = std::string(text->substr(open + 1, close - open - 1)),
                     .state = state.front(),
                     .parent_pid = *parent_pid,
                     .session = field[6].value_or(0),
                     .user_ticks = field[14],
                     .system_ticks = field[15],
                     .reaped_user_ticks = field[16],
                     .reaped_system_ticks = field[17],
                     .threads = field[20],
                     .start_ticks = *start_ticks,
                     .vmem_bytes = field[23],
                     .rss_pages = Plausible(field[24])};
}

std::optional<ProcessStat> ReadProcessStat(const Directory& proc, int64_t pid) {
  return ParseProcessStat(proc.Read(fmt::format("{}/stat", pid)));
}

}  // namespace headroom
