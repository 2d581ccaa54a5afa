#include "queries/processes.h"

#include <fmt/core.h>

#include <algorithm>

namespace headroom {
namespace {

const ProcessGroup* RowOfItsOwn(const ProcessList& list, const ProcessGroup& process) {
  const auto found = std::ranges::find_if(list.groups, [&](const ProcessGroup& group) {
    return group.count == 1 && process.count == 1 && group.pid == process.pid;
  });
  return found == list.groups.end() ? nullptr : &*found;
}

// A process that had no row of its own is taken to have been as large as its namesakes.
std::optional<double> EarlierBytes(const ProcessList& earlier, const ProcessList& later,
                                   const ProcessGroup& group) {
  if (const ProcessGroup* same = RowOfItsOwn(earlier, group)) return same->memory_bytes;
  double bytes = 0;
  int64_t count = 0;
  for (const ProcessGroup& namesake : earlier.groups) {
    if (namesake.name != group.name || RowOfItsOwn(later, namesake) != nullptr) continue;
    bytes += namesake.memory_bytes.value_or(0);
    count += namesake.count;
  }
  return RatioIfKnown(bytes * static_cast<double>(std::min(count, group.count)),
                      static_cast<double>(count));
}

}  // namespace

std::optional<StoredProcessList> FindProcessList(Fleet& fleet, const Run& run, const Window& window,
                                                 Pick pick) {
  std::optional<StoredProcessList> best;
  for (const FileSlice& slice : run.slices) {
    fleet.Read(slice.file, [&](FileReader& reader) {
      std::optional<StoredProcessList> list =
          reader.ReadProcessList(slice.row, Intersection(window, slice.extent), pick);
      if (list && (!best || (list->unix_ms > best->unix_ms) == (pick == Pick::kLast)))
        best = std::move(list);
    });
  }
  return best;
}

std::vector<RunProcesses> QueryProcesses(Fleet& fleet, int64_t at_ms, const Selection& selection) {
  const Window past{kAllTime.from_ms, at_ms};
  std::deque<Run> runs = CatalogueRuns(fleet, {past}, selection);
  std::erase_if(runs, [&](const Run& run) { return run.container.identity.started_ms > at_ms; });
  if (runs.empty()) throw NotFound(ExplainAbsence(fleet, selection));
  HidePauses(runs);
  const auto is_over = [&](const Run& run) { return run.StateAt(at_ms) != RunState::kRunning; };
  if (std::ranges::all_of(runs, is_over)) {
    runs = {*std::ranges::max_element(runs, {}, &Run::KnownUntilMs)};
  } else {
    std::erase_if(runs, is_over);
  }
  std::ranges::sort(runs, {}, [](const Run& run) {
    return std::tie(run.container.identity.name, run.container.node);
  });
  std::vector<RunProcesses> all;
  all.reserve(runs.size());
  for (const Run& run : runs) {
    all.push_back(
        {run.container, run.StateAt(at_ms), FindProcessList(fleet, run, past, Pick::kLast)});
    if (all.back().list) continue;
    fleet.notes.push_back(
        fmt::format("no processes of {} are on record by then: they expire with the raw samples, "
                    "and imports have none",
                    run.container.identity.name));
  }
  return all;
}

std::optional<ProcessGrowth> ProcessThatGrew(const StoredProcessList& earlier,
                                             const StoredProcessList& later) {
  std::optional<ProcessGrowth> most;
  double all_bytes = 0;
  for (const ProcessGroup& group : later.groups) {
    const ProcessGrowth growth{
        group, EarlierBytes(earlier, later, group), {earlier.unix_ms, later.unix_ms}};
    all_bytes += std::max(0.0, growth.growth_bytes());
    if (!group.is_rest() && growth.growth_bytes() > (most ? most->growth_bytes() : 0))
      most = growth;
  }
  return most && 3 * most->growth_bytes() >= 2 * all_bytes ? most : std::nullopt;
}

}  // namespace headroom
