#include <fmt/core.h>

#include <algorithm>

#include "schema/model/text.h"
#include "tools/render/document.h"
#include "tools/render/plot.h"

namespace headroom {
namespace {

constexpr size_t kMostTerminalRows = 12;

std::string Paragraph(const Sentence& sentence, bool bulleted, const Style& style) {
  std::string text;
  for (const std::string& line : Wrap(Printable(sentence.text), style.width - 2)) {
    if (bulleted) text += text.empty() ? "- " : "  ";
    text += Paint(line, sentence.tone, style) + "\n";
  }
  return text;
}

const ChartLine* LineAs(const Chart& chart, ChartLine::Role role) {
  const auto line = std::ranges::find(chart.lines, role, &ChartLine::role);
  return line == chart.lines.end() || line->values.size() != chart.steps ? nullptr : &*line;
}

// A terminal's plot has room for the use and one line above it.
std::string TerminalChart(const Chart& chart, const Style& style) {
  const ChartLine* use = LineAs(chart, ChartLine::Role::kUse);
  if (use == nullptr) return "";
  const ChartLine* line = LineAs(chart, ChartLine::Role::kAllocation);
  if (line == nullptr) line = LineAs(chart, ChartLine::Role::kCeiling);
  std::vector<PlotPoint> points;
  for (size_t step = 0; step < chart.steps; ++step) {
    const int64_t start_ms = chart.from_ms + static_cast<int64_t>(step) * chart.step_ms;
    if (const std::optional<double> value = use->values[step]) {
      points.push_back({{start_ms, start_ms + chart.step_ms},
                        *value,
                        *value,
                        line == nullptr ? std::nullopt : line->values[step]});
    }
  }
  if (points.size() < 2) return "";
  const std::string against =
      line == nullptr ? "" : fmt::format(" (line: {}, unless far above)", ToLower(line->label));
  return fmt::format("\n{}: {}{}\n{}", Printable(chart.title), ToLower(use->label), against,
                     RenderPlot(points, chart.unit, style));
}

std::string TerminalListing(const Listing& listing, const Style& style) {
  Table table{listing.columns};
  for (Column& column : table.columns) {
    column.heading = Printable(column.heading);
    std::ranges::transform(column.heading, column.heading.begin(), [](char c) {
      return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    });
  }
  for (const std::vector<Entry>& row : listing.rows) {
    if (table.rows.size() == kMostTerminalRows) break;
    std::vector<Cell>& cells = table.rows.emplace_back();
    for (const Entry& entry : row) cells.emplace_back(entry.text, entry.tone);
  }
  std::string text = "\n" + Paragraph({listing.caption, Tone::kQuiet}, false, style);
  text += RenderTable(table, style);
  if (const size_t rest = listing.rows.size() - table.rows.size(); rest > 0) {
    text +=
        Paragraph({fmt::format("and {} more, which the other formats list", rest), Tone::kQuiet},
                  false, style);
  }
  return text;
}

}  // namespace

std::string RenderForTerminal(const Document& document, const Style& style) {
  std::string text = Paragraph({document.title, Tone::kHeading}, false, style) +
                     Paragraph({document.subtitle, Tone::kQuiet}, false, style);
  for (const Section& section : document.sections) {
    text += "\n" + Paragraph({"== " + section.title, Tone::kHeading}, false, style);
    for (const Sentence& each : section.sentences) text += Paragraph(each, section.bulleted, style);
    for (const Chart& chart : section.charts) text += TerminalChart(chart, style);
    for (const Listing& listing : section.listings) text += TerminalListing(listing, style);
  }
  return text;
}

}  // namespace headroom
