#include "queries/efficiency.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_set>
#include <utility>

#include "queries/advice/policy.h"
#include "schema/model/known.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

Sizing SizeNextRun(const SlicedRun& run, int64_t slice_ms) {
  const Ending& ending = run.container.ending;
  Evidence evidence = GatherEvidence({&run, 1}, slice_ms, INT64_MAX);
  // A run that was cut short may not have reached its peak. Only a kill at its limit tells more.
  if (ending.is_abnormal() && !evidence.killed_at_bytes) return {.reason = "it did not complete"};
  // A service that was stopped after a minute has not shown what it needs.
  const Identity& identity = run.container.identity;
  const bool is_whole =
      ending.reason() == EndReason::kCompleted ||
      (!ending.is_abnormal() && (identity.runtime.empty() || identity.is_of_job()));
  if (is_whole && 2 * run.CoveredMs() >= run.WallMs()) {
    evidence.job_runs = kFewestJobRuns;
  }
  // The next run starts afresh, however this one grew.
  evidence.slice_peaks_bytes.clear();
  return ApplyPolicy(AdvicePolicy::kHeadroom, evidence);
}

RunEfficiency JudgeRun(SlicedRun& run, int64_t slice_ms) {
  const Limits& limits =
      run.slices.empty() ? run.limits_if_sliceless : run.slices.rbegin()->second.limits;
  const Allocation claimed = limits.Claimed();
  Aggregate cpu;
  for (const auto& [end_ms, slice] : run.slices) cpu.Merge(slice.cpu);
  RunEfficiency judged{.wall_ms = run.WallMs(),
                       .requested_cores = ScaledIfKnown(
                           claimed.vcores, limits.requests.vcores ? limits.cores_per_vcore : 1),
                       .requested_bytes = claimed.memory_bytes,
                       .cpu_core_seconds = cpu.Total(Metric::kCpu),
                       .peak_bytes = run.PeakBytes(),
                       .next = SizeNextRun(run, slice_ms)};
  // Time without samples is left out, and so is the part of a first sample before the start.
  const int64_t measured_ms = std::min(cpu.covered_ms, judged.wall_ms.value_or(INT64_MAX));
  judged.cpu_mean_cores = RatioIfKnown(judged.cpu_core_seconds, ToSeconds(measured_ms));
  judged.coverage = RatioIfKnown(std::min<std::optional<int64_t>>(run.CoveredMs(), judged.wall_ms),
                                 judged.wall_ms);
  for (const auto& [unix_ms, kill] : run.kills) judged.oom_kills += kill.count;
  judged.container = std::move(run.container);
  return judged;
}

void AddToLine(const RunEfficiency& run, EfficiencyLine& line) {
  ++line.runs;
  line.abnormal_runs += run.container.ending.is_abnormal() ? 1 : 0;
  line.oom_killed_runs +=
      run.oom_kills > 0 || run.container.ending.reason() == EndReason::kOomKilled ? 1 : 0;
  line.wall_ms += run.wall_ms.value_or(0);
  const double hours = static_cast<double>(run.wall_ms.value_or(0)) / kHourMs;
  if (run.requested_cores && run.cpu_mean_cores) {
    AddIfKnown(line.requested_core_hours, *run.requested_cores * hours);
    AddIfKnown(line.used_core_hours, *run.cpu_mean_cores * hours);
  }
  if (run.requested_bytes && run.peak_bytes) {
    AddIfKnown(line.requested_gib_hours, *run.requested_bytes / kGiB * hours);
    AddIfKnown(line.peak_gib_hours, *run.peak_bytes / kGiB * hours);
  }
}

void SumRuns(Efficiency& answer) {
  std::unordered_set<std::string_view> ids;
  for (const RunEfficiency& run : answer.runs) ids.insert(run.container.identity.container_id);
  std::map<std::string, EfficiencyLine> groups;
  for (const RunEfficiency& run : answer.runs) {
    if (ids.contains(run.container.identity.parent_id)) continue;
    AddToLine(run, answer.total);
    if (!answer.by.empty()) AddToLine(run, groups[run.container.ValueOf(answer.by)]);
  }
  for (auto& [key, line] : groups) {
    line.key = key;
    answer.groups.push_back(std::move(line));
  }
  std::ranges::stable_sort(answer.groups, std::greater(), [](const EfficiencyLine& line) {
    return line.requested_core_hours.value_or(0) - line.used_core_hours.value_or(0);
  });
}

}  // namespace

Efficiency QueryEfficiency(Fleet& fleet, const Window& window, Selection selection,
                           const std::string& by) {
  Efficiency answer{.plan = PlanWithoutSamples(fleet, window), .by = by};
  selection.ended_since_ms = window.from_ms;
  selection.accepts = [&](const Container& run) {
    return run.ended_ms && window.Holds(*run.ended_ms);
  };
  Window lives{window.to_ms, window.to_ms};
  for (const Run& run :
       CatalogueRuns(fleet, answer.plan, selection, RunsWanted::kLivingOrWithEvents)) {
    lives.from_ms = std::min({lives.from_ms, window.from_ms,
                              run.container.identity.started_ms.value_or(window.from_ms)});
  }
  if (lives.length_ms() == 0) {
    fleet.notes.emplace_back(
        "no such run ended in this window: try a longer --window, or `headroom status` for those "
        "that still run");
    return answer;
  }
  SlicedRuns sliced = ReadSlicedRuns(fleet, lives, selection, Tier::kDay);
  answer.plan.resolution_ms = sliced.plan.resolution_ms;
  answer.runs.reserve(sliced.runs.size());
  for (; !sliced.runs.empty(); sliced.runs.pop_front()) {
    answer.runs.push_back(JudgeRun(sliced.runs.front(), sliced.slice_ms));
  }
  std::ranges::sort(answer.runs, std::greater(), [](const RunEfficiency& run) {
    return std::tie(run.container.ended_ms, run.container.identity.container_id);
  });
  SumRuns(answer);
  if (answer.groups.size() == 1 && answer.groups.front().key.empty()) {
    fleet.notes.push_back(fmt::format("no container has a value for '{}'", by));
  }
  return answer;
}

}  // namespace headroom
