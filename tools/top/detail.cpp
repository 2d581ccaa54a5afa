#include "tools/top/detail.h"

#include <algorithm>

#include "queries/history.h"
#include "queries/processes.h"
#include "tools/top/listing.h"

namespace headroom::top {
namespace {

// Long windows come from rollups, with about as many points as a wide plot has columns.
int64_t PlotStepMs(const Window& window) {
  constexpr int64_t kFewestPoints = 70;
  for (const Tier tier : {Tier::kHour, Tier::kFiveMinutes}) {
    if (window.length_ms() >= kFewestPoints * SpanMs(tier)) return SpanMs(tier);
  }
  return 0;
}

std::optional<double> PlottedLimit(Metric metric, const Limits& limits) {
  if (metric == Metric::kCpu) return limits.cpu_cores.in_effect;
  if (metric == Metric::kMemory) return limits.memory_bytes.in_effect;
  return metric == Metric::kPids ? limits.pids : std::nullopt;
}

void AddPoints(const History& history, const RunHistory& run, size_t index, Series& series) {
  for (const HistoryPoint& point : run.points) {
    const Reading& reading = point.readings[index];
    if (!reading.mean) continue;
    const int64_t from_ms = history.stepped ? FloorTo(point.unix_ms - 1, history.plan.resolution_ms)
                                            : point.unix_ms - point.covered_ms;
    series.points.push_back({{from_ms, point.unix_ms},
                             *reading.mean,
                             reading.max.value_or(*reading.mean),
                             PlottedLimit(series.metric, run.limits[point.limits])});
  }
}

}  // namespace

Detail ReadDetail(Fleet& fleet, const Container& container, const Window& window,
                  const std::array<Metric, 2>& metrics) {
  const Selection runs{.names = {container.identity.name}};
  const History history =
      QueryHistory(fleet, window, runs, {{metrics.begin(), metrics.end()}, PlotStepMs(window)});
  Detail detail{history.plan.window, {{{metrics[0]}, {metrics[1]}}}};
  for (const RunHistory& run : history.runs) {
    if (!IsSameContainer(run.container, container)) continue;
    for (size_t index = 0; index < metrics.size(); ++index) {
      AddPoints(history, run, index, detail.series[index]);
    }
  }
  detail.events =
      QueryEvents(fleet, {std::min(window.from_ms, window.to_ms - kDayMs), window.to_ms}, runs, {});
  std::erase_if(detail.events, [&](const RecordedEvent& event) {
    return !event.container || !IsSameContainer(*event.container, container);
  });
  std::ranges::reverse(detail.events);
  for (const Run& run :
       CatalogueRuns(fleet, {window}, {.container_ids = {container.identity.container_id}})) {
    detail.processes = FindProcessList(fleet, run, {kAllTime.from_ms, window.to_ms}, Pick::kLast);
  }
  return detail;
}

}  // namespace headroom::top
