#include "queries/advice/workload_history.h"

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

// With less history than this, whole days are too few to hold some back for a backtest.
constexpr int64_t kLeastHistoryInDaysMs = 3 * kDayMs;

Tier SliceTier(Fleet& fleet, const Window& window) {
  const bool is_short = fleet.All([&](FileReader& reader) {
    const int64_t oldest_ms = reader.LivesOfRuns().value_or(Window{window.to_ms}).from_ms;
    return window.to_ms - std::max(oldest_ms, window.from_ms) < kLeastHistoryInDaysMs;
  });
  return is_short ? Tier::kHour : Tier::kDay;
}

Selection SelectWholeWorkloads(Fleet& fleet, Selection selection) {
  if (selection.names.empty()) return selection;
  selection.accepts =
      [workloads = FindNamedRuns(fleet, std::exchange(selection.names, {})).workloads](
          const Container& run) { return workloads.contains(run.identity.workload); };
  return selection;
}

}  // namespace

WorkloadHistories ReadWorkloadHistories(Fleet& fleet, const Window& window,
                                        const Selection& selection, std::optional<Tier> tier) {
  SlicedRuns sliced = ReadSlicedRuns(fleet, window, SelectWholeWorkloads(fleet, selection),
                                     tier ? *tier : SliceTier(fleet, window));
  WorkloadHistories histories{sliced.plan, sliced.slice_ms, std::move(sliced.split)};
  for (; !sliced.runs.empty(); sliced.runs.pop_front()) {
    SlicedRun& run = sliced.runs.front();
    if (run.slices.empty() && run.kills.empty()) continue;
    histories.by_workload[histories.split.KeyOf(run.container)].push_back(std::move(run));
  }
  // The order of the files must not show in the advice.
  for (auto& [workload, history] : histories.by_workload) {
    std::ranges::sort(history, {}, [](const SlicedRun& run) -> const std::string& {
      return run.container.identity.container_id;
    });
  }
  return histories;
}

}  // namespace headroom
