#include "tools/top/list_pane.h"

#include <algorithm>
#include <map>

#include "schema/model/text.h"
#include "tools/top/columns.h"

namespace headroom::top {
namespace {

constexpr size_t kNarrowNameColumns = 16;
constexpr size_t kWideNameColumns = 40;
constexpr size_t kWidestNodeColumns = 14;
// Columns beyond this rank get no room until long names have had theirs.
constexpr int kLastEssentialRank = 7;

// Over the whole frame, so that columns keep still while scrolling and filtering. Zero hides it.
size_t WantedWidth(const ListColumn& column, const Frame& frame, bool is_sorted) {
  using enum ListColumn::Kind;
  if (!column.is_text()) return column.width;
  if (column.kind == kNode && frame.nodes.names.size() < 2 && !is_sorted) return 0;
  size_t width = 0;
  for (const Row& row : frame.rows) width = std::max(width, DisplayWidth(column.CellOf(row).text));
  if (column.kind == kState && width == 0 && !is_sorted) return 0;
  width = std::max(width, column.heading.size() + 1);
  return column.kind == kNode ? std::min(width, kWidestNodeColumns) : width;
}

// A metric that this host or trace lacks gives way to those that it has.
int RankOf(const ListColumn& column, const Frame& frame) {
  constexpr int kFirstOptionalRank = 6;
  constexpr int kAfterAllRanks = 100;
  const bool lacking = column.rank >= kFirstOptionalRank && !frame.rows.empty() &&
                       std::ranges::none_of(frame.rows, [&](const Row& row) {
                         return column.NumberOf(row).has_value();
                       });
  return column.rank + (lacking ? kAfterAllRanks : 0);
}

std::vector<size_t> ColumnWidths(const Frame& frame, const View& view, size_t room) {
  const std::span<const ListColumn> columns = ListColumns();
  std::vector<size_t> wanted;
  std::map<int, std::vector<size_t>> by_rank;
  for (size_t index = 0; index < columns.size(); ++index) {
    const bool is_sorted = index == view.sort_column;
    wanted.push_back(WantedWidth(columns[index], frame, is_sorted));
    if (index == 0 || wanted[index] == 0) continue;
    by_rank[is_sorted ? 0 : RankOf(columns[index], frame)].push_back(index);
  }
  std::vector<size_t> widths(columns.size());
  const auto widen_name = [&](size_t up_to) {
    const size_t more = std::min(room, std::min(up_to, wanted[0]) - widths[0]);
    widths[0] += more;
    room -= more;
  };
  widen_name(kNarrowNameColumns);
  for (const auto& [rank, group] : by_rank) {
    if (rank > kLastEssentialRank) widen_name(kWideNameColumns);
    size_t needed = 0;
    for (const size_t index : group) needed += wanted[index] + 1;
    if (needed > room) break;
    room -= needed;
    for (const size_t index : group) widths[index] = wanted[index];
  }
  widen_name(SIZE_MAX);
  return widths;
}

template <typename CellAt>
Line ListLine(const std::vector<size_t>& widths, const CellAt& cell_at) {
  Line line;
  for (size_t index = 0; index < widths.size(); ++index) {
    if (widths[index] == 0) continue;
    const Cell cell = cell_at(index);
    const std::string text = Shorten(cell.text, widths[index]);
    const std::string padding(widths[index] - DisplayWidth(text), ' ');
    const bool is_text = ListColumns()[index].is_text();
    line.Add(index > 0 ? " " : "").Add(is_text ? "" : padding);
    line.Add(text, cell.tone).Add(is_text ? padding : "");
  }
  return line;
}

std::string WhyNoRows(const Frame& frame) {
  if (frame.in_gap) return "Nothing was recorded at this time. ← and → go to the nearest samples.";
  if (frame.rows.empty()) return "No container was recorded at this time, or passes --filter.";
  return "No container matches. Esc clears the filter.";
}

}  // namespace

Lines LayOutList(const Frame& frame, const Listing& listing, const View& view, Size size) {
  const std::vector<size_t> widths = ColumnWidths(frame, view, size.columns);
  Lines lines{ListLine(widths, [&](size_t index) {
    const ListColumn& column = ListColumns()[index];
    const std::string arrow = column.is_text() == view.reversed ? "↓" : "↑";
    return Cell(std::string(column.heading) + (index == view.sort_column ? arrow : ""),
                Tone::kHeading);
  })};
  if (listing.rows.empty()) lines.push_back(LineOf(WhyNoRows(frame)));
  for (size_t row = view.first_row; row < listing.rows.size() && lines.size() < size.lines; ++row) {
    lines.push_back(ListLine(
        widths, [&](size_t index) { return ListColumns()[index].CellOf(*listing.rows[row]); }));
    lines.back().highlighted = row == listing.selected;
  }
  return lines;
}

}  // namespace headroom::top
