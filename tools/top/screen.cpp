#include "tools/top/screen.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "schema/model/text.h"
#include "tools/top/detail_pane.h"
#include "tools/top/header.h"
#include "tools/top/help.h"
#include "tools/top/list_pane.h"

namespace headroom::top {
namespace {

// The lines of each part, from the top down.
struct Heights {
  size_t header = 0;
  size_t list = 0;
  size_t detail = 0;
  size_t footer = 0;
};

Heights HeightsOf(const View& view, size_t lines) {
  constexpr size_t kFewestForWholeHeader = 10;
  constexpr size_t kTallestDetail = 24;
  Heights heights{
      .header = lines >= kFewestForWholeHeader ? kHeaderLines : std::min<size_t>(lines, 1),
      .footer = lines > 1 ? 1U : 0U};
  const size_t rest = lines - heights.header - heights.footer;
  if (view.detail_open) heights.detail = std::min(kTallestDetail, rest * 2 / 3);
  heights.list = rest - heights.detail;
  return heights;
}

Line KeyHints(const View& view, size_t columns) {
  using Hint = std::pair<std::string_view, std::string_view>;
  const std::array<Hint, 10> hints{{{"?", "help"},
                                    {"q", "quit"},
                                    {"←→", "step"},
                                    view.at_ms ? Hint{"l", "live"} : Hint{"t", "time"},
                                    {"e", "event"},
                                    view.detail_open ? Hint{"Tab", "plots"} : Hint{"/", "filter"},
                                    view.detail_open ? Hint{"+-", "zoom"} : Hint{"<>", "sort"},
                                    {"Enter", view.detail_open ? "close" : "detail"},
                                    {"Space", view.at_ms && !view.playing ? "play" : "pause"},
                                    {"p", "processes"}}};
  Line line;
  for (const auto& [keys, action] : hints) {
    const Line hint = LineOf(keys, Tone::kHeading).Add(fmt::format(" {} ", action), Tone::kQuiet);
    if (line.Columns() + hint.Columns() > columns + 1) break;
    line.Add(hint);
  }
  return line;
}

Line PromptLine(const View& view, size_t columns) {
  const bool asks_time = view.prompt == Prompt::kTime;
  Line line = LineOf(asks_time ? "Go to time: " : "Filter: ", Tone::kHeading);
  const Cell typed(asks_time ? view.typed_time : view.filter);
  line.Add(Shorten(typed.text, std::max(columns, line.Columns() + 2) - line.Columns() - 1))
      .Add("█");
  if (!typed.text.empty()) return line;
  return line.Add(asks_time ? "  03:12, 2026-03-01 03:12, or 2h before the newest"
                            : "  part of a name, workload or label; KEY=VALUE; !not",
                  Tone::kQuiet);
}

Line FooterLine(const Scene& scene, const View& view, const std::string& position, size_t columns) {
  if (view.help_line) return LineOf("↑↓ scroll; any other key returns", Tone::kQuiet);
  if (view.prompt != Prompt::kNone) return PromptLine(view, columns);
  if (!view.message.empty()) return LineOf(view.message, Tone::kWarning);
  if (!scene.warning.empty()) return LineOf(scene.warning, Tone::kAlarm);
  const size_t room = columns - std::min(columns, position.size());
  return KeyHints(view, room).Fit(room).Add(position);
}

// Takes exactly `count` lines.
void AppendPane(Lines pane, size_t count, Lines& lines) {
  pane.resize(count);
  std::ranges::move(pane, std::back_inserter(lines));
}

Lines HelpPage(size_t& first_line, size_t count) {
  const Lines help = HelpLines();
  first_line = std::min(first_line, help.size() - std::min(help.size(), count));
  return {help.begin() + static_cast<std::ptrdiff_t>(first_line), help.end()};
}

}  // namespace

size_t PageRows(const View& view, Size size) {
  return std::max<size_t>(HeightsOf(view, size.lines).list, 2) - 1;
}

Lines LayOutScreen(const Scene& scene, View& view, int64_t now_ms, Size size) {
  const Heights heights = HeightsOf(view, size.lines);
  const Listing listing = ListRows(scene.frame, view);
  const size_t count = listing.rows.size();
  const size_t page_rows = PageRows(view, size);
  ScrollToSelection(view, listing, page_rows);

  Lines lines;
  if (view.help_line) {
    const size_t help_lines = size.lines - heights.footer;
    AppendPane(HelpPage(*view.help_line, help_lines), help_lines, lines);
  } else {
    AppendPane(LayOutHeader(scene.frame, scene.edge, view, count, now_ms, size.columns),
               heights.header, lines);
    AppendPane(LayOutList(scene.frame, listing, view, {size.columns, heights.list}), heights.list,
               lines);
    AppendPane(scene.detail && view.selected
                   ? LayOutDetail(*view.selected, *scene.detail, view.shows_processes,
                                  {size.columns, heights.detail})
                   : Lines{},
               heights.detail, lines);
  }
  const std::string position = count > page_rows ? fmt::format(" {}-{}/{}", view.first_row + 1,
                                                               view.first_row + page_rows, count)
                                                 : "";
  AppendPane({FooterLine(scene, view, position, size.columns)}, heights.footer, lines);
  for (Line& line : lines) line.Fit(size.columns);
  return lines;
}

}  // namespace headroom::top
