#include "tools/reports/capacity_charts.h"

#include <algorithm>

#include "tools/reports/capacity_words.h"

namespace headroom {
namespace {

Chart BlankChart(const Grid& grid, Resource resource) {
  return {resource == Resource::kMemory ? "Memory" : "CPU (cores)", UnitOf(resource), grid.from_ms,
          grid.step_ms, grid.steps};
}

void DrawIfKnown(Chart& chart, const char* label, ChartLine::Role role, Curve values) {
  if (std::ranges::any_of(values, [](const auto& value) { return value.has_value(); })) {
    chart.lines.push_back({label, role, std::move(values)});
  }
}

Chart WorkloadChart(const Grid& grid, const CapacityWorkload& workload, Resource resource) {
  Curve mean;
  Curve max;
  Curve limit;
  Curve allocated;
  for (const WorkloadPlot::Point& point : workload.plot.points[resource]) {
    const bool known = point.known_ms > 0;
    mean.push_back(known ? std::optional<double>(point.mean) : std::nullopt);
    max.push_back(known ? std::optional<double>(point.max) : std::nullopt);
    limit.emplace_back(point.limit);
    allocated.emplace_back(point.allocated);
  }
  using enum ChartLine::Role;
  Chart chart = BlankChart(grid, resource);
  DrawIfKnown(chart, "Mean", kUse, std::move(mean));
  DrawIfKnown(chart, "Highest", kPeak, std::move(max));
  if (allocated != limit) DrawIfKnown(chart, "Allocated", kAllocation, std::move(allocated));
  DrawIfKnown(chart, "Limit", kCeiling, std::move(limit));
  if (resource == Resource::kMemory) {
    DrawIfKnown(chart, "Advised limit", kAdvice, {workload.advised.memory_limit_bytes});
  } else {
    DrawIfKnown(chart, "Advised request", kAdvice, {workload.advised.cpu_request_cores});
  }
  return chart;
}

}  // namespace

Chart OutlookChart(const CapacityReport& report, Resource resource) {
  using enum ChartLine::Role;
  const Outlook& outlook = report.outlook[resource];
  Chart chart = BlankChart(report.grid, resource);
  DrawIfKnown(chart, "Summed maxima", kPeak, outlook.containers.used_upper_bound);
  DrawIfKnown(chart, "Used", kUse, outlook.containers.used);
  DrawIfKnown(chart, "Whole machines", kMachine, outlook.machines);
  DrawIfKnown(chart, "Allocated", kAllocation, outlook.containers.allocated);
  DrawIfKnown(chart, "Capacity", kCeiling, outlook.capacity);
  return chart;
}

RowDetail WorkloadDetail(const CapacityReport& report, const CapacityWorkload& workload) {
  RowDetail detail{"Advice: " + workload.advised.reason};
  for (const Resource resource : kResources) {
    detail.charts.push_back(WorkloadChart(report.plot_grid, workload, resource));
  }
  return detail;
}

}  // namespace headroom
