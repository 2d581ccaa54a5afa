#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/metric.h"
#include "schema/model/time.h"
#include "tools/render/table.h"

namespace headroom {

struct PlotPoint {
  Window span;
  double mean = 0;
  double max = 0;
  std::optional<double> limit;
};

// Bars of the mean, shaded up to the maximum, under a line at the limit; blank where there is no
// point. A limit so high that it would flatten the bars is left out.
std::string RenderPlot(const std::vector<PlotPoint>& points, Unit unit, const Style& style);

struct PlotGlyph {
  std::string_view text;
  Tone tone = Tone::kPlain;
};

struct PlotGrid {
  double top = 0;                            // The value at the upper edge.
  std::vector<std::vector<PlotGlyph>> rows;  // From the top down.
};

// The same bars without axes, over `whole` and at any size of at least one row and column.
PlotGrid DrawPlot(const std::vector<PlotPoint>& points, const Window& whole, int rows,
                  size_t columns);

// The most points that a plot can tell apart.
size_t PlotColumns(const Style& style);

}  // namespace headroom
