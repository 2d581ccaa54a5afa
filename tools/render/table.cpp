#include "tools/render/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowestName = 16;
constexpr size_t kNarrowestProse = 18;

void Narrow(const Table& table, Column::Kind kind, size_t narrowest, const Style& style,
            std::vector<size_t>& widths) {
  size_t total = 0;
  for (const size_t width : widths) total += width > 0 ? width + kGap : 0;
  for (; total > style.width + kGap; --total) {
    size_t* widest = nullptr;
    for (size_t index = 0; index < widths.size(); ++index) {
      if (table.columns[index].kind != kind || widths[index] <= narrowest) continue;
      if (widest == nullptr || widths[index] > *widest) widest = &widths[index];
    }
    if (widest == nullptr) return;
    --*widest;
  }
}

std::vector<size_t> WidthsOf(const Table& table, const Style& style) {
  std::vector<size_t> widths(table.columns.size());
  for (size_t index = 0; index < widths.size(); ++index) {
    for (const std::vector<Cell>& row : table.rows) {
      widths[index] = std::max(widths[index], DisplayWidth(row[index].text));
    }
    if (widths[index] > 0) {
      widths[index] = std::max(widths[index], DisplayWidth(table.columns[index].heading));
    }
  }
  Narrow(table, Column::Kind::kProse, kNarrowestProse, style, widths);
  Narrow(table, Column::Kind::kWholeName, kNarrowestName, style, widths);
  Narrow(table, Column::Kind::kName, kNarrowestName, style, widths);
  return widths;
}

std::string RenderRow(const Table& table, const std::vector<Cell>& row,
                      const std::vector<size_t>& widths, const Style& style) {
  std::string line;
  size_t indent = 0;
  for (size_t index = 0; index < widths.size(); ++index) {
    const size_t width = widths[index];
    if (width == 0) continue;
    const Column::Kind kind = table.columns[index].kind;
    if (kind == Column::Kind::kProse) {
      std::vector<std::string> lines = Wrap(row[index].text, width);
      for (std::string& each : lines) each = Paint(each, row[index].tone, style);
      line += Join(lines, "\n" + std::string(indent, ' '));
      continue;
    }
    const bool is_set_apart =
        kind == Column::Kind::kWholeName && DisplayWidth(row[index].text) > width;
    if (is_set_apart)
      line += Paint(Shorten(row[index].text, style.width), row[index].tone, style) + "\n";
    const std::string text = is_set_apart ? "" : Shorten(row[index].text, width);
    const std::string padding(width - DisplayWidth(text), ' ');
    const std::string painted = Paint(text, row[index].tone, style);
    line += kind == Column::Kind::kNumber ? padding + painted : painted + padding;
    line.append(kGap, ' ');
    indent += width + kGap;
  }
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

}  // namespace

Cell::Cell(std::string_view any_text, Tone cell_tone)
    : text(Printable(any_text)), tone(cell_tone) {}

std::string Paint(std::string_view text, Tone tone, const Style& style) {
  constexpr std::array<std::string_view, 5> kCodes{"", "2", "33", "1;31", "1"};
  if (!style.colour || tone == Tone::kPlain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(tone)], text);
}

std::string RenderTable(const Table& table, const Style& style) {
  if (table.rows.empty()) return "";
  const std::vector<size_t> widths = WidthsOf(table, style);
  std::vector<Cell> headings;
  headings.reserve(table.columns.size());
  for (const Column& column : table.columns) headings.emplace_back(column.heading, Tone::kHeading);
  std::string text = RenderRow(table, headings, widths, style);
  for (const std::vector<Cell>& row : table.rows) text += RenderRow(table, row, widths, style);
  return text;
}

std::vector<std::string> Wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view word = TakeUntil(text, ' ');
    if (lines.empty() || DisplayWidth(lines.back()) + 1 + DisplayWidth(word) > width) {
      lines.emplace_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

}  // namespace headroom
