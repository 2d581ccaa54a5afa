#include "queries/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "queries/portion.h"
#include "schema/db/spells.h"

namespace headroom {
namespace {

// One step of one run, of the wanted metrics only.
struct HistoryStep {
  std::vector<Part> parts;
  int64_t samples = 0;
  int64_t covered_ms = 0;
  int64_t spell = 0;
  size_t limits = 0;
};
// By end, and for raw samples by tick, since wall time can repeat.
using HistorySteps = std::map<std::pair<int64_t, int64_t>, HistoryStep>;

// One run's steps from all files.
class JoinedSteps {
 public:
  void Add(HistorySteps steps, Recording& recording, int64_t row) {
    const bool is_newest = recording.newest_ms > newest_file_ms_;
    newest_file_ms_ = std::max(newest_file_ms_, recording.newest_ms);
    std::map<int64_t, size_t> limits_of_spell;
    for (auto& [key, step] : steps) {
      const auto [limits, is_new] = limits_of_spell.try_emplace(step.spell, run.limits.size());
      if (is_new) run.limits.push_back(ReadLimits(recording.db, row, step.spell));
      step.limits = limits->second;
    }
    steps_.merge(steps);
    for (const auto& [key, step] : steps) {
      HistoryStep& known = steps_.at(key);
      for (size_t index = 0; index < known.parts.size(); ++index)
        known.parts[index].Merge(step.parts[index]);
      known.samples += step.samples;
      known.covered_ms += step.covered_ms;
      if (is_newest) known.limits = step.limits;
    }
  }

  RunHistory Finish(const History& history) && {
    Summary scratch;
    for (const auto& [key, step] : std::exchange(steps_, {})) {
      HistoryPoint point{std::min(key.first, history.plan.window.to_ms),
                         step.samples,
                         step.covered_ms,
                         {},
                         step.limits};
      for (size_t index = 0; index < history.metrics.size(); ++index) {
        const Metric metric = history.metrics[index];
        scratch.part(metric) = step.parts[index];
        point.readings.push_back({scratch.Mean(metric), scratch.Min(metric), scratch.Max(metric)});
      }
      run.points.push_back(std::move(point));
    }
    return std::move(run);
  }

  RunHistory run;  // Without its points.

 private:
  HistorySteps steps_;
  int64_t newest_file_ms_ = INT64_MIN;
};

void AddToStep(HistoryStep& step, const Summary& summary, const std::vector<Metric>& metrics) {
  step.parts.resize(metrics.size());
  for (size_t index = 0; index < metrics.size(); ++index) {
    step.parts[index].Merge(summary.part(metrics[index]));
  }
  step.samples += summary.samples;
  step.covered_ms += summary.covered_ms;
  step.spell = std::max(step.spell, summary.spell);
}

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
  std::map<std::string, JoinedSteps> runs;
  int64_t points = 0;
  for (const Portion& portion : Apportion(fleet, Subject::kContainer, history.plan, selected)) {
    std::map<int64_t, HistorySteps> in_file;
    const auto add = [&](int64_t member, int64_t unix_ms, int64_t tick, const Summary& summary) {
      const auto [step, is_new] = in_file[member].try_emplace(
          step_ms == 0 ? std::pair(unix_ms, tick) : std::pair(CeilTo(unix_ms, step_ms), 0L));
      AddToStep(step->second, summary, request.metrics);
      points += is_new ? 1 : 0;
      if (points > request.most_points) {
        throw TooLarge(
            fmt::format("that is over {} points: give a longer --step or a shorter window",
                        request.most_points));
      }
    };
    portion.Scan({.on_sample =
                      [&](int64_t tick, int64_t unix_ms, const SampleRow& row) {
                        Summary single;
                        single.Add(row.sample, row.spell);
                        add(row.member, unix_ms, tick, single);
                      },
                  .on_bucket = [&](int64_t member, Tier /*tier*/, int64_t end_ms,
                                   const Summary& summary) { add(member, end_ms, 0, summary); }});
    for (auto& [row, steps] : in_file) {
      Container container = portion.ContainerAt(row);
      JoinedSteps& joined = runs[container.identity.container_id];
      joined.run.container = std::move(container);
      joined.Add(std::move(steps), portion.recording(), row);
    }
  }
  for (auto& [container_id, joined] : runs)
    history.runs.push_back(std::move(joined).Finish(history));
  std::ranges::sort(history.runs, {}, [](const RunHistory& run) {
    return std::tie(run.container.identity.name, run.container.identity.started_ms);
  });
  if (history.runs.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  return history;
}

}  // namespace headroom
