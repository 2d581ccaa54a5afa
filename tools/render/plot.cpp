#include "tools/render/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/render/units.h"

namespace headroom {
namespace {

constexpr int kPlotRows = 8;
constexpr size_t kAxisWidth = 11;
constexpr double kHighestLimitOverPeak = 8;

struct Bar {
  double weighted_sum = 0;
  double weight_ms = 0;
  double max = 0;
  std::optional<double> limit;
};

std::vector<Bar> BarsOf(const std::vector<PlotPoint>& points, const Window& whole, size_t columns) {
  std::vector<Bar> bars(columns);
  const auto column_of = [&](int64_t unix_ms) {
    const double share = static_cast<double>(std::max<int64_t>(0, unix_ms - whole.from_ms)) /
                         static_cast<double>(whole.length_ms());
    return static_cast<size_t>(std::lround(share * static_cast<double>(columns)));
  };
  for (const PlotPoint& point : points) {
    const size_t first = std::min(column_of(point.span.from_ms), columns - 1);
    const size_t beyond = std::clamp(column_of(point.span.to_ms), first + 1, columns);
    for (size_t column = first; column < beyond; ++column) {
      Bar& bar = bars[column];
      const auto weight_ms = static_cast<double>(std::max<int64_t>(1, point.span.length_ms()));
      bar = {bar.weighted_sum + (point.mean * weight_ms), bar.weight_ms + weight_ms,
             std::max(bar.max, point.max), point.limit};
    }
  }
  return bars;
}

PlotGlyph Glyph(const Bar& bar, int row, int rows, double top) {
  constexpr std::array<std::string_view, 9> kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (bar.weight_ms == 0) return {" "};
  const auto height = [&](double value) { return (value / top * rows) - row; };
  // Zero is a sample too, and must not look like a gap.
  const long eighths =
      std::clamp(std::lround(height(bar.weighted_sum / bar.weight_ms) * 8), row == 0 ? 1L : 0L, 8L);
  const bool at_limit = bar.limit && height(*bar.limit) > 0 && height(*bar.limit) <= 1;
  if (eighths > 0) return {kBlocks[eighths], at_limit ? Tone::kAlarm : Tone::kPlain};
  if (height(bar.max) >= 0.5) return {"░", at_limit ? Tone::kAlarm : Tone::kPlain};
  return at_limit ? PlotGlyph{"─", Tone::kWarning} : PlotGlyph{" "};
}

}  // namespace

size_t PlotColumns(const Style& style) {
  return std::max<size_t>(style.width, 60) - kAxisWidth - 1;
}

PlotGrid DrawPlot(const std::vector<PlotPoint>& points, const Window& whole, int rows,
                  size_t columns) {
  double top = 0;
  double highest_limit = 0;
  for (const PlotPoint& point : points) {
    top = std::max(top, point.max);
    highest_limit = std::max(highest_limit, point.limit.value_or(0));
  }
  if (top == 0 || highest_limit <= top * kHighestLimitOverPeak) top = std::max(top, highest_limit);
  PlotGrid grid{.top = top == 0 ? 1 : top};
  const std::vector<Bar> bars = BarsOf(points, whole, columns);
  for (int row = rows - 1; row >= 0; --row) {
    std::vector<PlotGlyph>& glyphs = grid.rows.emplace_back();
    for (const Bar& bar : bars) glyphs.push_back(Glyph(bar, row, rows, grid.top));
  }
  return grid;
}

std::string RenderPlot(const std::vector<PlotPoint>& points, Unit unit, const Style& style) {
  if (points.empty()) return "";
  Window whole = points.front().span;
  for (const PlotPoint& point : points) {
    whole = {std::min(whole.from_ms, point.span.from_ms), std::max(whole.to_ms, point.span.to_ms)};
  }
  whole.to_ms = std::max(whole.to_ms, whole.from_ms + 1);

  const size_t columns = PlotColumns(style);
  const auto [top, rows] = DrawPlot(points, whole, kPlotRows, columns);
  std::string text;
  for (int row = kPlotRows - 1; row >= 0; --row) {
    const bool labelled = (row + 1) % (kPlotRows / 2) == 0;
    text += fmt::format("{:>{}} {}", labelled ? FormatValue(top * (row + 1) / kPlotRows, unit) : "",
                        kAxisWidth - 2, labelled ? "┤" : "│");
    for (const auto& [glyph, tone] : rows[kPlotRows - 1 - row]) text += Paint(glyph, tone, style);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  const char* pattern = whole.length_ms() > 12 * kHourMs ? "%F %R" : "%T";
  const std::string first = FormatLocal(whole.from_ms, pattern);
  return text + fmt::format("{:>{}} └{:─<{}}\n{:{}}{}{:>{}}\n", 0, kAxisWidth - 2, "", columns, "",
                            kAxisWidth, first, FormatLocal(whole.to_ms, pattern),
                            columns - first.size());
}

}  // namespace headroom
