#include "tools/top/detail_pane.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/events.h"
#include "tools/reports/processes.h"

namespace headroom::top {
namespace {

constexpr size_t kAxisColumns = 9;
constexpr size_t kNarrowestPlotColumns = 28;
constexpr size_t kLinesAroundBars = 2;

Line RuleWithName(const Container& container, const Window& window, size_t columns) {
  Line line = LineOf("── ", Tone::kQuiet);
  line.Add(Shorten(Printable(container.identity.name), std::max<size_t>(columns, 30) - 20),
           Tone::kHeading);
  line.Add(fmt::format(" ── {} ", FormatDuration(window.length_ms())), Tone::kQuiet);
  for (size_t used = line.Columns(); used < columns; ++used) line.Add("─", Tone::kQuiet);
  return line;
}

Lines IdentityLines(const Container& container, size_t columns) {
  const Identity& identity = container.identity;
  std::vector<std::string> facts{identity.runtime, "id " + identity.container_id.substr(0, 6)};
  if (identity.pid) facts.push_back(fmt::format("pid {}", *identity.pid));
  if (identity.started_ms) facts.push_back("started " + FormatLocal(*identity.started_ms));
  if (identity.workload != identity.name) facts.push_back("workload " + identity.workload);
  facts.push_back(identity.image);
  for (const auto& [key, value] : identity.labels)
    facts.push_back(fmt::format("{}={}", key, value));
  std::erase(facts, "");
  Lines lines;
  for (const std::string& text : Wrap(Printable(Join(facts, ", ")), columns)) {
    lines.push_back(LineOf(text, Tone::kQuiet));
  }
  return lines;
}

Line PlotTitle(const Series& series) {
  const MetricInfo& info = Info(series.metric);
  Line title = LineOf(info.name, Tone::kHeading);
  if (series.points.empty()) return title.Add("  not known");
  const double highest = std::ranges::max(series.points, {}, &PlotPoint::max).max;
  title.Add("  max " + FormatValue(highest, info.unit));
  const std::optional<double> limit = series.points.back().limit;
  return limit ? title.Add(", limit " + FormatValue(limit, info.unit)) : title;
}

Lines PlotLines(const Series& series, const Window& window, Size size) {
  const size_t bar_columns = size.columns - kAxisColumns - 1;
  const PlotGrid grid =
      DrawPlot(series.points, window, static_cast<int>(size.lines - kLinesAroundBars), bar_columns);
  const Unit unit = Info(series.metric).unit;
  Lines lines{PlotTitle(series)};
  for (const std::vector<PlotGlyph>& glyphs : grid.rows) {
    const bool labelled = lines.size() == 1 && !series.points.empty();
    Line& line = lines.emplace_back();
    line.Add(fmt::format("{:>{}}{}", labelled ? FormatValue(grid.top, unit) : "", kAxisColumns - 1,
                         labelled ? "┤" : "│"),
             Tone::kQuiet);
    for (const auto& [text, tone] : glyphs) line.Add(text, tone);
  }
  const char* pattern = window.length_ms() > 12 * kHourMs ? "%m-%d %R" : "%T";
  const std::string first = FormatLocal(window.from_ms, pattern) + " ";
  lines.push_back(
      LineOf(fmt::format("{:{}}{}{:>{}}", "", kAxisColumns, first,
                         FormatLocal(window.to_ms, pattern), bar_columns - first.size()),
             Tone::kQuiet));
  return lines;
}

Lines PlotsSideBySide(const Detail& detail, Size size) {
  const size_t count = std::min(detail.series.size(), size.columns / kNarrowestPlotColumns);
  if (count == 0 || size.lines <= kLinesAroundBars) return {};
  const Size each{size.columns / count, size.lines};
  Lines lines(size.lines);
  for (size_t index = 0; index < count; ++index) {
    Lines plot = PlotLines(detail.series[index], detail.window, each);
    for (size_t line = 0; line < lines.size(); ++line)
      lines[line].Add(plot[line].Fit(each.columns));
  }
  return lines;
}

Lines ProcessLines(const std::optional<StoredProcessList>& list, Size size) {
  if (!list) return {LineOf("No processes are on record for this time.", Tone::kQuiet)};
  const std::string table = RenderTable(ProcessTableOf(*list), {.width = size.columns});
  std::string_view rest = table;
  Lines lines{LineOf(TakeUntil(rest, '\n'), Tone::kHeading)
                  .Add("   listed at " + FormatLocal(list->unix_ms), Tone::kQuiet)};
  while (!rest.empty()) lines.push_back(LineOf(TakeUntil(rest, '\n')));
  return lines;
}

Line EventLine(const RecordedEvent& event) {
  return LineOf(FormatLocal(event.unix_ms) + "  ", Tone::kQuiet)
      .Add(fmt::format("{:8}", event.kind), event.kind == "oom_kill" ? Tone::kAlarm : Tone::kPlain)
      .Add("  " + DescribeEvent(event));
}

}  // namespace

Lines LayOutDetail(const Container& container, const Detail& detail, bool shows_processes,
                   Size size) {
  if (size.lines == 0) return {};
  Lines lines = IdentityLines(container, size.columns);
  lines.resize(std::min(lines.size(), size.lines / 8));
  lines.insert(lines.begin(), RuleWithName(container, detail.window, size.columns));
  const size_t event_lines = std::min(std::max<size_t>(1, detail.events.size()), size.lines / 4);
  const Size body{size.columns, size.lines - lines.size() - event_lines};
  std::ranges::move(
      shows_processes ? ProcessLines(detail.processes, body) : PlotsSideBySide(detail, body),
      std::back_inserter(lines));
  for (const RecordedEvent& event : detail.events) {
    if (lines.size() < size.lines) lines.push_back(EventLine(event));
  }
  if (detail.events.empty() && lines.size() < size.lines) {
    lines.push_back(LineOf("No recent events.", Tone::kQuiet));
  }
  return lines;
}

}  // namespace headroom::top
