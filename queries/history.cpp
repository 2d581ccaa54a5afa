#include "queries/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "schema/db/spells.h"

namespace headroom {
namespace {

// One run's steps in one file, of the wanted metrics only.
class StepCollector {
 public:
  void Add(std::pair<int64_t, int64_t> key, const Summary& summary,
           const std::vector<Metric>& metrics) {
    Step& step = steps_[key];
    step.parts.resize(metrics.size());
    for (size_t index = 0; index < metrics.size(); ++index) {
      step.parts[index].Merge(summary.part(metrics[index]));
    }
    step.samples += summary.samples;
    step.covered_ms += summary.covered_ms;
    step.spell = std::max(step.spell, summary.spell);
  }

  [[nodiscard]] int64_t size() const { return std::ssize(steps_); }

  // Times that the run already has from another file are left as they are.
  void AppendTo(RunHistory& run, Connection& db, int64_t row, const History& history) const {
    const Window had = run.points.empty()
                           ? Window{}
                           : Window{run.points.front().unix_ms - 1, run.points.back().unix_ms};
    std::map<int64_t, size_t> limits_of_spell;
    Summary scratch;
    for (const auto& [key, step] : steps_) {
      const int64_t unix_ms = std::min(key.first, history.plan.window.to_ms);
      if (had.Holds(unix_ms)) continue;
      const auto [limits, is_new] = limits_of_spell.try_emplace(step.spell, run.limits.size());
      if (is_new) run.limits.push_back(ReadLimits(db, row, step.spell));
      HistoryPoint point{unix_ms, step.samples, step.covered_ms, {}, limits->second};
      for (size_t index = 0; index < history.metrics.size(); ++index) {
        const Metric metric = history.metrics[index];
        scratch.part(metric) = step.parts[index];
        point.readings.push_back({scratch.Mean(metric), scratch.Min(metric), scratch.Max(metric)});
      }
      run.points.push_back(std::move(point));
    }
    std::ranges::stable_sort(run.points, {}, &HistoryPoint::unix_ms);
  }

 private:
  struct Step {
    std::vector<Part> parts;
    int64_t samples = 0;
    int64_t covered_ms = 0;
    int64_t spell = 0;
  };
  // By end, and for raw samples by tick, since wall time can repeat.
  std::map<std::pair<int64_t, int64_t>, Step> steps_;
};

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

}  // namespace

History QueryHistory(Fleet& fleet, const Window& window, const Selection& selection,
                     const HistoryRequest& request) {
  const std::vector<Members> selected = Select(fleet, selection);
  int64_t step_ms = request.step_ms;
  History history{.plan = PlanSteps(fleet, window, step_ms), .metrics = request.metrics};
  history.stepped = step_ms > 0;
  std::map<std::string, RunHistory> runs;
  int64_t points = 0;
  for (size_t index = 0; index < selected.size(); ++index) {
    Recording& recording = fleet.recordings[index];
    std::map<int64_t, StepCollector> collectors;
    const auto add = [&](int64_t member, int64_t unix_ms, int64_t tick, const Summary& summary) {
      StepCollector& collector = collectors[member];
      points -= collector.size();
      collector.Add(
          step_ms == 0 ? std::pair(unix_ms, tick) : std::pair(CeilTo(unix_ms, step_ms), 0L),
          summary, request.metrics);
      points += collector.size();
      if (points > request.most_points) {
        throw TooLarge(
            fmt::format("that is over {} points: give a longer --step or a shorter window",
                        request.most_points));
      }
    };
    Scan(recording, Subject::kContainer, history.plan.pieces, selected[index],
         {.on_sample =
              [&](int64_t tick, int64_t unix_ms, const SampleRow& row) {
                Summary single;
                single.Add(row.sample, row.spell);
                add(row.member, unix_ms, tick, single);
              },
          .on_bucket = [&](int64_t member, Tier /*tier*/, int64_t end_ms,
                           const Summary& summary) { add(member, end_ms, 0, summary); }});
    for (const auto& [row, collector] : collectors) {
      Container container = ReadContainer(recording.db, row);
      RunHistory& run = runs[container.identity.container_id];
      if (run.points.empty() || container.ended_ms) run.container = std::move(container);
      collector.AppendTo(run, recording.db, row, history);
    }
  }
  for (auto& [container_id, run] : runs) history.runs.push_back(std::move(run));
  std::ranges::sort(history.runs, {}, [](const RunHistory& run) {
    return std::tie(run.container.identity.name, run.container.identity.started_ms);
  });
  if (history.runs.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  return history;
}

}  // namespace headroom
