#include "queries/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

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

struct StepsInFile {
  HistorySteps steps;
  Window seen{INT64_MAX, INT64_MIN};  // From just before its first raw sample to its last.
  bool has_buckets = false;
};

// One run's steps from all files.
class JoinedSteps {
 public:
  // Of a step that two files have the fuller counts, unless one file goes on where the other ends.
  void Add(StepsInFile file, Connection& db, int64_t row, bool stepped) {
    Window& seen = file.seen;
    if (file.has_buckets) {
      Cursor life =
          db.Query("SELECT first_ms - 1, last_ms FROM _container_total WHERE id = ?", row);
      if (life.Next())
        seen = {std::min(seen.from_ms, life.Int(0)), std::max(seen.to_ms, life.Int(1))};
    }
    const bool repeats =
        std::ranges::any_of(had_, [&](const Window& had) { return OverlapMs(had, seen) > 0; });
    std::map<int64_t, size_t> limits_of_spell;
    for (auto& [key, step] : file.steps) {
      if (!stepped && HadSampled(key.first)) continue;
      const auto [limits, is_new] = limits_of_spell.try_emplace(step.spell, run.limits.size());
      if (is_new) run.limits.push_back(ReadLimits(db, row, step.spell));
      step.limits = limits->second;
      HistoryStep& known = steps_[key];
      if (known.samples == 0 || (repeats && step.covered_ms > known.covered_ms)) {
        known = std::move(step);
      } else if (!repeats) {
        AddSequel(known, step, seen.to_ms > std::ranges::max(had_, {}, &Window::to_ms).to_ms);
      }
    }
    had_.push_back(seen);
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
  [[nodiscard]] bool HadSampled(int64_t unix_ms) const {
    return std::ranges::any_of(had_, [&](const Window& had) { return had.Holds(unix_ms); });
  }

  static void AddSequel(HistoryStep& known, const HistoryStep& other, bool is_later) {
    for (size_t index = 0; index < known.parts.size(); ++index)
      known.parts[index].Merge(other.parts[index]);
    known.samples += other.samples;
    known.covered_ms += other.covered_ms;
    if (is_later) known.limits = other.limits;
  }

  HistorySteps steps_;
  std::vector<Window> had_;  // In each file so far.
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
  for (size_t index = 0; index < selected.size(); ++index) {
    Recording& recording = fleet.recordings[index];
    std::map<int64_t, StepsInFile> in_file;
    const auto add = [&](int64_t member, int64_t unix_ms, int64_t tick, const Summary& summary) {
      const auto [step, is_new] = in_file[member].steps.try_emplace(
          step_ms == 0 ? std::pair(unix_ms, tick) : std::pair(CeilTo(unix_ms, step_ms), 0L));
      AddToStep(step->second, summary, request.metrics);
      points += is_new ? 1 : 0;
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
                Window& seen = in_file[row.member].seen;
                seen = {std::min(seen.from_ms, unix_ms - 1), std::max(seen.to_ms, unix_ms)};
              },
          .on_bucket =
              [&](int64_t member, Tier /*tier*/, int64_t end_ms, const Summary& summary) {
                add(member, end_ms, 0, summary);
                in_file[member].has_buckets = true;
              }});
    for (auto& [row, steps] : in_file) {
      Container container = ReadContainer(recording.db, row);
      const auto [joined, is_new] = runs.try_emplace(container.identity.container_id);
      if (is_new || container.ended_ms) joined->second.run.container = std::move(container);
      joined->second.Add(std::move(steps), recording.db, row, history.stepped);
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
