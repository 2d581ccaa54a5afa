#include "queries/compare/releases.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Few enough that a change which was accepted soon becomes the baseline.
constexpr size_t kMostBaselineRuns = 10;

using RunList = std::vector<const SlicedRun*>;

RunList NewestFirst(WorkloadHistory history) {
  RunList runs;
  for (const SlicedRun& run : history) runs.push_back(&run);
  std::ranges::stable_sort(runs, std::greater(),
                           [](const SlicedRun* run) { return run->container.identity.started_ms; });
  return runs;
}

// The runs with the newest value of the key that fits the pattern and is not `taken`.
RunsOfSide SideWithValue(RunList runs, const std::string& key,
                         const std::optional<std::string>& pattern, const std::string& taken) {
  const auto newest = std::ranges::find_if(runs, [&](const SlicedRun* run) {
    const std::string value = run->container.ValueOf(key);
    return !value.empty() && value != taken &&
           (!pattern || value == *pattern || value.ends_with(":" + *pattern) ||
            MatchesGlob(*pattern, value));
  });
  if (newest == runs.end()) return {};
  const std::string value = (*newest)->container.ValueOf(key);
  std::erase_if(runs, [&](const SlicedRun* run) { return run->container.ValueOf(key) != value; });
  return {.title = value, .runs = std::move(runs)};
}

// While two images run side by side, a restart of the old one does not make it the new one. So
// those that run come first, by when each first appeared.
void PutNewestReleaseFirst(const std::string& key, RunList& runs) {
  std::map<std::string, std::pair<bool, int64_t>> releases;
  for (const SlicedRun* run : runs) {
    auto& [is_running, first_ms] = releases[run->container.ValueOf(key)];
    is_running = is_running || run->running;
    first_ms = run->life.from_ms;
  }
  std::ranges::stable_sort(runs, std::greater(), [&](const SlicedRun* run) {
    const auto [is_running, first_ms] = releases.at(run->container.ValueOf(key));
    return is_running ? first_ms : INT64_MIN;
  });
}

std::pair<RunsOfSide, RunsOfSide> SidesOfReleases(RunList runs, const CompareRequest& request) {
  const std::string key = request.by.empty() ? "image" : request.by;
  PutNewestReleaseFirst(key, runs);
  const std::string named_before =
      request.before ? SideWithValue(runs, key, request.before, "").title : "";
  RunsOfSide after = SideWithValue(runs, key, request.after, named_before);
  RunsOfSide before = SideWithValue(runs, key, request.before, after.title);
  if (!before.runs.empty() || request.before || request.after || !request.by.empty() ||
      !AreRunsOfAJob(runs)) {
    return {std::move(before), std::move(after)};
  }
  std::erase_if(runs, [](const SlicedRun* run) { return run->running; });
  if (runs.size() < 2) return {};
  runs.resize(std::min(runs.size(), 1 + kMostBaselineRuns));
  return {{.title = "earlier runs", .runs = {runs.begin() + 1, runs.end()}},
          {.title = "last run", .runs = {runs.front()}}};
}

std::string WhyNoSides(WorkloadHistory history, const CompareRequest& request) {
  const std::string key = request.by.empty() ? "image" : request.by;
  std::vector<std::string> values;
  for (const SlicedRun* run : NewestFirst(history)) {
    const std::string value = run->container.ValueOf(key);
    if (values.size() < 5 && !value.empty() && std::ranges::count(values, value) == 0) {
      values.push_back(value);
    }
  }
  if (values.size() > 1)
    return fmt::format("has no two such values of {}: it has {}", key, Join(values, ", "));
  if (values.empty() && history.size() == 1 && history.front().container.ended_ms)
    return "has run only once in this window: run it again, or give a longer --window";
  return fmt::format("has {} {} in this window: give a longer --window, or --split TIME",
                     values.empty() ? "no" : "only one", key);
}

void CompareReleases(Fleet& fleet, const Window& window, const Selection& selection,
                     const CompareRequest& request, Comparisons& answer,
                     std::vector<std::string>& left_out) {
  const WorkloadHistories histories = ReadWorkloadHistories(fleet, window, selection, Tier::kHour);
  answer.plan = histories.plan;
  for (const auto& [workload, history] : histories.by_workload) {
    auto [before, after] = SidesOfReleases(NewestFirst(history), request);
    before.slice_ms = after.slice_ms = histories.slice_ms;
    if (before.runs.empty() || after.runs.empty()) {
      left_out.push_back(workload.Title() + " " + WhyNoSides(history, request));
    } else {
      answer.workloads.push_back(CompareSides(workload, before, after));
    }
  }
}

void CompareWindows(Fleet& fleet, const Window& earlier, const Window& later,
                    const Selection& selection, Comparisons& answer,
                    std::vector<std::string>& left_out) {
  const WorkloadHistories before = ReadWorkloadHistories(fleet, earlier, selection, Tier::kHour);
  const WorkloadHistories after = ReadWorkloadHistories(fleet, later, selection, Tier::kHour);
  answer.plan = before.plan;
  answer.plan.window.to_ms = after.plan.window.to_ms;
  // A run of a job that spans the split would be on both sides, with a part of its use on each.
  const auto whole_runs = [](WorkloadHistory history, const Window& window) {
    RunList runs = NewestFirst(history);
    const auto is_cut = [&](const SlicedRun* run) {
      return run->container.identity.started_ms < window.from_ms || run->running;
    };
    if (AreRunsOfAJob(runs) && !std::ranges::all_of(runs, is_cut)) std::erase_if(runs, is_cut);
    return runs;
  };
  for (const auto& [workload, history] : after.by_workload) {
    const auto baseline = before.by_workload.find(workload);
    if (baseline == before.by_workload.end()) {
      left_out.push_back(fmt::format("{} has no sample in the earlier window, {} to {}",
                                     workload.Title(), FormatUtc(earlier.from_ms),
                                     FormatUtc(earlier.to_ms)));
      continue;
    }
    answer.workloads.push_back(
        CompareSides(workload, {"earlier", before.slice_ms, whole_runs(baseline->second, earlier)},
                     {"later", after.slice_ms, whole_runs(history, later)}));
  }
}

}  // namespace

Comparisons QueryComparisons(Fleet& fleet, const Window& window, const Selection& selection,
                             const CompareRequest& request) {
  Comparisons answer;
  std::vector<std::string> left_out;
  if (const std::optional<int64_t> split_ms = request.split_ms) {
    if (*split_ms <= window.from_ms || *split_ms >= window.to_ms) {
      throw UsageError(fmt::format("--split must be within the window, {} to {}",
                                   FormatUtc(window.from_ms), FormatUtc(window.to_ms)));
    }
    CompareWindows(fleet, {window.from_ms, *split_ms}, {*split_ms, window.to_ms}, selection, answer,
                   left_out);
  } else if (const std::optional<int64_t> end_ms = request.baseline_end_ms) {
    if (*end_ms > window.from_ms) {
      throw UsageError(
          "the two windows overlap: give a shorter --window or an earlier --baseline-at");
    }
    CompareWindows(fleet, {*end_ms - window.length_ms(), *end_ms}, window, selection, answer,
                   left_out);
  } else {
    CompareReleases(fleet, window, selection, request, answer, left_out);
  }
  if (answer.workloads.empty()) {
    throw Error("nothing to compare: " +
                (left_out.empty() ? ExplainAbsence(fleet, selection) : left_out.front()));
  }
  fleet.notes.insert(fleet.notes.end(), left_out.begin(), left_out.end());
  return answer;
}

}  // namespace headroom
