#include "queries/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "queries/read/scan.h"

namespace headroom {
namespace {

// One step of one run, of the wanted metrics only.
struct HistoryStep {
  std::vector<Aggregate> parts;
  int64_t samples = 0;
  int64_t covered_ms = 0;
  int64_t last_ms = INT64_MIN;
  const Limits* limits = nullptr;  // At that time.

  void Add(const ScanRow& row, const std::vector<Metric>& metrics) {
    parts.resize(metrics.size());
    for (size_t index = 0; index < metrics.size(); ++index)
      parts[index].Merge(row.Of(metrics[index]));
    samples += row.samples();
    covered_ms += row.covered_ms();
    if (row.end_ms < last_ms) return;
    last_ms = row.end_ms;
    limits = &row.limits();
  }
};
// By end, and for raw samples by tick, since wall time can repeat.
using HistorySteps = std::map<std::pair<int64_t, int64_t>, HistoryStep>;

RunHistory HistoryOfRun(Container container, const HistorySteps& steps, const History& history) {
  RunHistory run{.container = std::move(container)};
  run.points.reserve(steps.size());
  Summary scratch;
  for (const auto& [key, step] : steps) {
    if (run.limits.empty() || run.limits.back() != *step.limits) run.limits.push_back(*step.limits);
    HistoryPoint& point =
        run.points.emplace_back(HistoryPoint{std::min(key.first, history.plan.window.to_ms),
                                             step.samples,
                                             step.covered_ms,
                                             {},
                                             run.limits.size() - 1});
    for (size_t index = 0; index < history.metrics.size(); ++index) {
      const Metric metric = history.metrics[index];
      scratch.part(metric) = step.parts[index];
      point.readings.push_back({scratch.Mean(metric), scratch.Min(metric), scratch.Max(metric)});
    }
  }
  return run;
}

}  // namespace

Plan PlanSteps(Fleet& fleet, const Window& window, int64_t& step_ms) {
  Tier finest = Tier::kRaw;
  while (finest != Tier::kDay && !IsIntact(fleet, {finest, window}, false))
    finest = Coarser(finest);
  if (finest != Tier::kRaw) step_ms = CeilTo(std::max<int64_t>(1, step_ms), SpanMs(finest));
  Tier coarsest = finest;
  while (coarsest != Tier::kDay && step_ms > 0 && step_ms % SpanMs(Coarser(coarsest)) == 0) {
    coarsest = Coarser(coarsest);
  }
  Plan plan = PlanWindow(fleet, window, {.coarsest = coarsest});
  plan.resolution_ms = std::max(plan.resolution_ms, step_ms);
  return plan;
}

History QueryHistory(Fleet& fleet, const Window& window, const Selection& selection,
                     const HistoryRequest& request) {
  int64_t step_ms = request.step_ms;
  History history{.plan = PlanSteps(fleet, window, step_ms), .metrics = request.metrics};
  history.stepped = step_ms > 0;
  std::deque<Run> runs = CatalogueRuns(fleet, history.plan, selection);
  std::vector<HistorySteps> steps(runs.size());
  int64_t points = 0;
  Fold fold;
  const auto is_relative = [](Metric metric) { return Info(metric).kind == MetricKind::kRelative; };
  if (std::ranges::none_of(request.metrics, is_relative)) fold.projection.metrics = request.metrics;
  fold.add = [&](const ScanRow& row) {
    const auto [step, is_new] =
        steps[row.index].try_emplace(step_ms == 0 ? std::pair(row.end_ms, row.tick)
                                                  : std::pair(CeilTo(row.end_ms, step_ms), 0L));
    step->second.Add(row, request.metrics);
    points += is_new ? 1 : 0;
    if (points > request.most_points) {
      throw TooLarge(fmt::format("that is over {} points: give a longer --step or a shorter window",
                                 request.most_points));
    }
  };
  Scan(fleet, Subject::kContainer, history.plan, SeriesOf(runs), fold);
  for (size_t index = 0; index < runs.size(); ++index) {
    if (steps[index].empty()) continue;
    history.runs.push_back(
        HistoryOfRun(std::move(runs[index].container), std::exchange(steps[index], {}), history));
  }
  std::ranges::sort(history.runs, {}, [](const RunHistory& run) {
    const Identity& identity = run.container.identity;
    return std::tie(identity.name, identity.started_ms, identity.container_id);
  });
  if (history.runs.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  return history;
}

History QueryFinestHistory(Fleet& fleet, const Window& window, const Selection& selection,
                           HistoryRequest& request) {
  try {
    return QueryHistory(fleet, window, selection, request);
  } catch (const TooLarge&) {
    const auto has_only_rows = [&](FileReader& reader) { return !reader.HasPackedSamples(window); };
    if (request.step_ms > 0 || fleet.All(has_only_rows)) throw;
  }
  request.step_ms = SpanMs(Tier::kFiveMinutes);
  fleet.notes.push_back(
      fmt::format("the samples are over {} points, so each point is of five minutes: a shorter "
                  "window shows every sample",
                  request.most_points));
  return QueryHistory(fleet, window, selection, request);
}

}  // namespace headroom
