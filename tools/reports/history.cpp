#include "tools/reports/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "queries/pod_traffic.h"
#include "schema/model/text.h"
#include "tools/render/plot.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

std::optional<double> LimitOn(Metric metric, const Limits& limits) {
  using enum Metric;
  if (metric == kCpu || metric == kCpuSystem) return limits.cpu_cores.in_effect;
  if (metric == kVmem) return limits.vmem_bytes;
  if (metric == kPids) return limits.pids;
  if (metric == kVcoresUsed) return limits.requests.vcores;
  if (metric == kMemoryUsedRatio || metric == kCpuUsedRatio) return 1;
  return Info(metric).unit == Unit::kBytes && metric != kSwap ? limits.memory_bytes.in_effect
                                                              : std::nullopt;
}

Json PointJson(const History& history, const RunHistory& run, const HistoryPoint& point) {
  const Identity& identity = run.container.identity;
  Json row{{"time", TimeJson(point.unix_ms)},
           {"unix_ms", point.unix_ms},
           {"name", identity.name},
           {"container_id", identity.container_id},
           {"node", run.container.node},
           {"samples", point.samples},
           {"covered_s", NumberJson(ToSeconds(point.covered_ms))}};
  for (size_t index = 0; index < history.metrics.size(); ++index) {
    const std::string name(Info(history.metrics[index]).name);
    row[name] = NumberJson(point.readings[index].mean);
    row[name + "_min"] = NumberJson(point.readings[index].min);
    row[name + "_max"] = NumberJson(point.readings[index].max);
  }
  const Limits& limits = run.limits[point.limits];
  row["cpu_limit_cores"] = NumberJson(limits.cpu_cores.in_effect);
  row["memory_limit_bytes"] = NumberJson(limits.memory_bytes.in_effect);
  row["vmem_limit_bytes"] = NumberJson(limits.vmem_bytes);
  row["pids_limit"] = NumberJson(limits.pids);
  return row;
}

std::string PlotMetric(const History& history, std::span<const RunHistory> runs, size_t index,
                       const Style& style) {
  const MetricInfo& info = Info(history.metrics[index]);
  std::vector<PlotPoint> points;
  for (const RunHistory& run : runs) {
    for (const HistoryPoint& point : run.points) {
      const Reading& reading = point.readings[index];
      if (!reading.mean) continue;
      // The last step may be cut short by the window's end.
      const int64_t step_start_ms =
          FloorTo(point.unix_ms - 1, std::max<int64_t>(1, history.plan.resolution_ms));
      points.push_back(
          {{std::min(point.unix_ms - point.covered_ms, history.stepped ? step_start_ms : INT64_MAX),
            point.unix_ms},
           *reading.mean,
           reading.max.value_or(0),
           LimitOn(info.metric, run.limits[point.limits])});
    }
  }
  const std::string name =
      Shorten(Printable(runs.front().container.identity.name), style.width / 3);
  const std::string pod = IsTraffic(info.metric) ? runs.front().container.PodKey() : "";
  const std::string title =
      Paint(fmt::format("{}  {}{}", name, info.name, pod.empty() ? "" : " of its pod"),
            Tone::kHeading, style);
  if (points.empty()) {
    const bool is_plotted_elsewhere = std::ranges::any_of(history.runs, [&](const RunHistory& run) {
      return !pod.empty() && run.container.PodKey() == pod &&
             run.points.back().readings[index].mean;
    });
    return fmt::format("\n{}  {}\n", title,
                       is_plotted_elsewhere ? "plotted with another of its containers"
                                            : "not known in this window");
  }
  const double highest = std::ranges::max(points, {}, &PlotPoint::max).max;
  const std::optional<double> limit = points.back().limit;
  return fmt::format("\n{}  last {}, max {}{}{}\n{}", title,
                     FormatValue(points.back().mean, info.unit), FormatValue(highest, info.unit),
                     limit ? ", limit " + FormatValue(limit, info.unit) : "",
                     runs.size() > 1 ? fmt::format(", {} runs", runs.size()) : "",
                     RenderPlot(points, info.unit, style));
}

bool FollowsOn(const RunHistory& earlier, const RunHistory& later) {
  return earlier.container.identity.name == later.container.identity.name &&
         earlier.container.node == later.container.node && earlier.container.ended_ms &&
         earlier.points.back().unix_ms <= later.points.front().unix_ms;
}

}  // namespace

std::string PlotRuns(const History& history, std::span<const RunHistory> runs, const Style& style) {
  std::string text;
  for (size_t index = 0; index < history.metrics.size(); ++index) {
    text += PlotMetric(history, runs, index, style);
  }
  return text;
}

Json HistoryPointsJson(const History& history) {
  Json rows = Json::array();
  for (const RunHistory& run : history.runs) {
    for (const HistoryPoint& point : run.points) rows.push_back(PointJson(history, run, point));
  }
  return rows;
}

void WriteHistory(const History& history, const Output& output, const Sink& sink) {
  if (output.format != Format::kTable) {
    const HistoryPoint blank{.readings = std::vector<Reading>(history.metrics.size())};
    DataWriter writer(WindowJson(history.plan), "points",
                      PointJson(history, {.limits = {Limits{}}}, blank), output.format, sink);
    for (const RunHistory& run : history.runs) {
      for (const HistoryPoint& point : run.points) writer.Add(PointJson(history, run, point));
    }
    writer.Finish();
    return;
  }
  std::string text = WindowHeading(history.plan, output.style);
  for (std::span<const RunHistory> rest = history.runs; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() && FollowsOn(rest[count - 1], rest[count])) ++count;
    text += PlotRuns(history, rest.first(count), output.style);
    rest = rest.subspan(count);
  }
  if (!history.runs.empty()) {
    text += Paint("█ mean   ░ up to the maximum   ─ limit", Tone::kQuiet, output.style) + "\n";
  }
  sink(text);
}

}  // namespace headroom
