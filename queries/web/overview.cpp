#include "queries/web/overview.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "queries/read/scan.h"

namespace headroom {
namespace {

// Each time at which some node stopped costs a pass over all files.
constexpr size_t kMostStopTimes = 16;

// A container's node, workload and name, which its restarts keep.
using ContainerKey = std::tuple<std::string, WorkloadKey, std::string>;

ContainerKey ContainerKeyOf(const Container& container, const WorkloadSplit& split) {
  return {container.node, split.KeyOf(container), container.identity.name};
}

// Jobs of one name may run side by side. An imported start is only as exact as the interval.
bool FollowsAfter(const Run& run, const OverviewRow& earlier) {
  const std::optional<int64_t> started_ms = run.container.identity.started_ms;
  const int64_t slack_ms = run.slices.front().node->interval_ms;
  return earlier.state == RunState::kExited &&
         (!started_ms || earlier.run->container.ended_ms <= *started_ms + slack_ms);
}

std::vector<OverviewRow> JoinRestarts(const Overview& overview, const Recorders& recorders,
                                      const Search& search) {
  std::vector<const Run*> by_start;
  for (const Run& run : overview.runs) {
    const Window life = run.container.LifeUpTo(recorders.at_ms);
    if (life.from_ms > recorders.at_ms || run.KnownUntilMs() <= recorders.window.from_ms) continue;
    if (!run.container.identity.is_pause()) by_start.push_back(&run);
  }
  std::ranges::stable_sort(by_start, {},
                           [](const Run* run) { return run->container.identity.started_ms; });
  std::vector<OverviewRow> rows;
  std::map<ContainerKey, size_t> latest;
  for (const Run* run : by_start) {
    const auto [place, is_first] =
        latest.try_emplace(ContainerKeyOf(run->container, overview.split), rows.size());
    OverviewRow row{.run = run,
                    .state = run->StateAt(recorders.at_ms),
                    .is_found = search.Finds(run->container)};
    if (is_first || !FollowsAfter(*run, rows[place->second])) {
      place->second = rows.size();
      rows.push_back(row);
      continue;
    }
    OverviewRow& earlier = rows[place->second];
    row.earlier_runs = earlier.earlier_runs + 1;
    row.last_death = earlier.run->container.ending.is_abnormal() ? earlier.run : earlier.last_death;
    row.is_found = row.is_found || earlier.is_found;
    earlier = row;
  }
  return rows;
}

// What is read to find the last samples of the nodes that end at one time.
struct LastSamples {
  int64_t interval_ms = 0;
  std::vector<const Series*> node_series, run_series;
  std::vector<OverviewNode*> nodes;
  std::vector<OverviewRow*> rows;

  void Read(Fleet& fleet, int64_t to_ms) const {
    using enum Metric;
    const Plan plan = PlanWindow(fleet, {to_ms - (2 * interval_ms) - kTickDelayMs, to_ms},
                                 {.coarsest = Tier::kRaw});
    const auto add_node = [&](const ScanRow& row) {
      for (const Metric metric : {kCpu, kMemory, kAllocatedMemory, kAllocatedVcores})
        nodes[row.index]->last.Set(metric, row.Of(metric).Mean(metric));
    };
    const auto add_run = [&](const ScanRow& row) {
      rows[row.index]->cpu_cores = row.Of(kCpu).Mean(kCpu);
      rows[row.index]->memory_bytes = row.Of(kMemory).Mean(kMemory);
    };
    Scan(fleet, Subject::kNode, plan, node_series, {.add = add_node});
    Scan(fleet, Subject::kContainer, plan, run_series, {{{kCpu, kMemory}}, add_run});
  }
};

void AddLastSamples(Fleet& fleet, const Recorders& recorders, Overview& overview) {
  const std::deque<Node> catalogue = CatalogueNodes(fleet, {recorders.window});
  // A file has failed, and may have taken a node with it. The query is run again.
  if (!fleet.is_answer_valid()) return;
  std::map<int64_t, LastSamples, std::greater<>> by_end;
  std::map<std::string_view, LastSamples*> by_node;
  for (OverviewNode& each : overview.nodes) {
    const Node& node = *std::ranges::lower_bound(catalogue, each.recorded.name, {}, &Node::name);
    each.capacity = node.CapacityAt(recorders.at_ms);
    const int64_t end_ms =
        node.IsSampledAt(recorders.at_ms) ? recorders.at_ms : each.recorded.last_sample_ms;
    if (!recorders.window.Holds(end_ms)) continue;
    LastSamples& last = *(by_node[node.name] = &by_end[end_ms]);
    for (const FileSlice& slice : node.slices) {
      fleet.Read(slice.file, [&](FileReader& reader) {
        last.interval_ms = std::max(last.interval_ms, reader.LongestIntervalNearMs(end_ms));
      });
    }
    last.node_series.push_back(&node);
    last.nodes.push_back(&each);
  }
  for (OverviewRow& row : overview.rows) {
    const auto last = by_node.find(row.run->container.node);
    if (last == by_node.end() || row.state == RunState::kExited) continue;
    last->second->run_series.push_back(row.run);
    last->second->rows.push_back(&row);
  }
  for (const auto& [end_ms, last] : by_end | std::views::take(kMostStopTimes))
    last.Read(fleet, end_ms);
}

// The CPU is left out, since it would reorder the rows at each refresh.
void SortWorstFirst(std::vector<OverviewRow>& rows, int64_t at_ms) {
  const auto severity = [&](const OverviewRow& row) {
    const Container& container = row.run->container;
    const bool has_ended = row.state == RunState::kExited;
    const bool was_killed = (has_ended && container.ending.oom_killed) ||
                            (row.last_death && row.last_death->container.ending.oom_killed);
    return std::tuple(
        was_killed, row.state == RunState::kRunning, !has_ended,
        RatioIfKnown(row.memory_bytes, row.run->LimitsAt(at_ms).memory_bytes.in_effect),
        row.memory_bytes, container.ended_ms);
  };
  std::ranges::stable_sort(rows, std::greater(), severity);
}

// A fatal kill is told by its oom_kill event, and not again by the exit.
std::vector<RecordedEvent> FindDeaths(Fleet& fleet, const Window& window,
                                      const Selection& selection) {
  std::vector<RecordedEvent> events = QueryEvents(fleet, window, selection, {"oom_kill", "exit"});
  std::set<const Container*> killed;
  for (const RecordedEvent& event : events) {
    if (IsFatalKill(event)) killed.insert(event.container.get());
  }
  std::erase_if(events, [&](const RecordedEvent& event) {
    if (event.kind != "exit") return false;
    const Container* run = event.container.get();
    return run == nullptr || !run->ending.is_abnormal() || run->identity.is_pause() ||
           killed.contains(run);
  });
  return events;
}

// Keeps one for each container, so that a crash loop does not hide the others.
void AddLastDeaths(std::vector<RecordedEvent> all, Overview& overview) {
  std::map<ContainerKey, size_t> places;
  for (RecordedEvent& death : std::views::reverse(all)) {
    const auto [place, is_last] =
        places.try_emplace(death.container ? ContainerKeyOf(*death.container, overview.split)
                                           : ContainerKey{death.node, {}, {}},
                           overview.deaths.size());
    if (is_last) {
      overview.deaths.push_back(std::move(death));
      overview.earlier_deaths.push_back(0);
    } else {
      ++overview.earlier_deaths[place->second];
    }
  }
  std::ranges::reverse(overview.deaths);
  std::ranges::reverse(overview.earlier_deaths);
}

}  // namespace

Overview QueryOverview(Fleet& fleet, const Recorders& recorders, const Selection& selection,
                       const Search& search) {
  Overview overview{.runs = CatalogueRuns(fleet, {recorders.window}, selection)};
  overview.split = WorkloadSplit(overview.runs);
  AddLastDeaths(FindDeaths(fleet, recorders.window, selection), overview);
  std::map<std::string_view, int64_t> running;
  std::set<std::string_view> nodes_with_rows;
  for (const OverviewRow& row : JoinRestarts(overview, recorders, search)) {
    const Container& container = row.run->container;
    running[container.node] += row.state == RunState::kRunning ? 1 : 0;
    for (const auto& [key, value] : container.identity.labels) overview.label_keys.insert(key);
    if (!row.is_found) continue;
    overview.rows.push_back(row);
    nodes_with_rows.insert(container.node);
  }
  for (const RecordedNode& node : recorders.nodes) {
    if (nodes_with_rows.contains(node.name) ||
        (selection.AdmitsNode(node.name, "") && search.Finds({.node = node.name}))) {
      overview.nodes.push_back({.recorded = node, .running = running[node.name]});
    }
  }
  AddLastSamples(fleet, recorders, overview);
  SortWorstFirst(overview.rows, recorders.at_ms);
  return overview;
}

std::vector<RunPeaks> QueryPeaks(Fleet& fleet, const Window& window, const Selection& selection,
                                 size_t most_runs) {
  using enum Metric;
  const Plan plan = PlanWindow(fleet, window, {.open_end = true});
  std::deque<Run> runs = CatalogueRuns(fleet, plan, selection);
  if (runs.size() > most_runs) {
    std::ranges::sort(runs, std::greater(), &Run::KnownUntilMs);
    runs.resize(most_runs);
  }
  const std::vector<Metric> metrics{kMemory, kCpu, kCpuPeriods, kCpuThrottledPeriods};
  std::vector<std::array<Aggregate, 4>> parts(runs.size());
  const auto add = [&](const ScanRow& row) {
    for (size_t index = 0; index < metrics.size(); ++index)
      parts[row.index][index].Merge(row.Of(metrics[index]));
  };
  Scan(fleet, Subject::kContainer, plan, SeriesOf(runs), {{metrics}, add});
  const auto max_of = [](const Aggregate& part) {
    return part.covered_ms > 0 ? std::optional(part.max) : std::nullopt;
  };
  std::vector<RunPeaks> peaks;
  peaks.reserve(runs.size());
  for (size_t index = 0; index < runs.size(); ++index) {
    const auto& [memory, cpu, periods, throttled] = parts[index];
    peaks.push_back({runs[index].container.identity.container_id, max_of(memory), max_of(cpu),
                     periods.sum > 0 ? std::optional(throttled.sum / periods.sum) : std::nullopt});
  }
  return peaks;
}

}  // namespace headroom
