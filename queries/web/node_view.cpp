#include "queries/web/node_view.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "queries/history.h"
#include "queries/read/scan.h"

namespace headroom {
namespace {

// A chart has only this many colours that are easy to tell apart.
constexpr size_t kMostHolders = 8;
// About half a second's reading. With more, the steps are those of the rollups.
constexpr int64_t kMostRawNodeSamples = 1'000'000;

constexpr std::array kMachineMetrics{
    Metric::kMemory,     Metric::kCpu,         Metric::kAllocatedMemory,
    Metric::kCpuSteal,   Metric::kCpuPressure, Metric::kMemoryPressure,
    Metric::kIoPressure, Metric::kDiskRead,    Metric::kDiskWrite,
    Metric::kNetRx,      Metric::kNetTx};

// The steps of a plan. The last may be cut short by the window's end.
struct StepGrid {
  Window window;
  int64_t step_ms = 0;

  [[nodiscard]] size_t size() const { return IndexOf(window.to_ms) + 1; }
  [[nodiscard]] size_t IndexOf(int64_t unix_ms) const {
    return (CeilTo(std::clamp(unix_ms, window.from_ms, window.to_ms), step_ms) -
            FloorTo(window.from_ms, step_ms)) /
           step_ms;
  }
  [[nodiscard]] int64_t EndMs(size_t index) const {
    return std::min(window.to_ms,
                    FloorTo(window.from_ms, step_ms) + (static_cast<int64_t>(index) * step_ms));
  }
  [[nodiscard]] Window Span(size_t index) const {
    return {index == 0 ? window.from_ms : EndMs(index - 1), EndMs(index)};
  }
};

// Returns the time for which the machine was sampled in each step.
std::vector<int64_t> AddMachine(Fleet& fleet, const Plan& plan, const StepGrid& grid,
                                const Node& node, ChartSteps& charts) {
  std::map<size_t, Summary> summaries;
  const std::array<const Series*, 1> series{&node};
  Scan(fleet, Subject::kNode, plan, series,
       {.add = [&](const ScanRow& row) { row.AddTo(summaries[grid.IndexOf(row.end_ms)]); }});
  std::vector<int64_t> covered_ms(grid.size());
  for (const auto& [index, summary] : summaries) {
    ChartStep& step = charts.by_end_ms[grid.EndMs(index)];
    covered_ms[index] = summary.covered_ms;
    step.sample_ms = summary.covered_ms / std::max<int64_t>(1, summary.samples);
    for (const Metric metric : kMachineMetrics) step.Set(Info(metric).name, summary.Mean(metric));
    const Capacity& capacity = node.CapacityAt(grid.EndMs(index));
    step.Set("total_memory_bytes", capacity.total_memory_bytes);
    step.Set("total_cpu_cores", capacity.total_cpu_cores);
  }
  return covered_ms;
}

// A process tree is left out where the cgroup that holds it is counted.
std::deque<Run> RunsThatAddUp(std::deque<Run> runs) {
  std::set<std::string> ids;
  for (const Run& run : runs) ids.insert(run.container.identity.container_id);
  std::erase_if(runs,
                [&](const Run& run) { return ids.contains(run.container.identity.parent_id); });
  return runs;
}

// One workload's use times the milliseconds for which it was sampled, in each step.
struct HolderSums {
  NodeHolder holder;
  std::vector<double> sums;
};

std::vector<NodeHolder> LargestHolders(std::vector<HolderSums> all, const StepGrid& grid,
                                       const std::vector<int64_t>& covered_ms) {
  std::vector<std::pair<double, HolderSums*>> by_peak;
  for (HolderSums& each : all) {
    for (size_t step = 0; step < each.sums.size(); ++step)
      each.sums[step] /= static_cast<double>(std::max<int64_t>(1, covered_ms[step]));
    if (!each.sums.empty()) by_peak.emplace_back(std::ranges::max(each.sums), &each);
  }
  std::ranges::stable_sort(by_peak, std::greater(), [](const auto& each) { return each.first; });
  std::vector<NodeHolder> holders;
  for (const auto& [peak, each] : by_peak) {
    if (holders.size() <= kMostHolders)
      holders.push_back(holders.size() < kMostHolders ? each->holder : NodeHolder());
    for (size_t step = 0; step < each->sums.size(); ++step) {
      if (covered_ms[step] > 0) holders.back().by_end_ms[grid.EndMs(step)] += each->sums[step];
    }
  }
  return holders;
}

void AddHolders(Fleet& fleet, const Plan& plan, const StepGrid& grid, const Node& node,
                const std::deque<Run>& runs, std::vector<int64_t> covered_ms, NodeView& view) {
  const WorkloadSplit split(runs);
  std::map<WorkloadKey, size_t> places;
  std::vector<size_t> place_of_run;
  std::vector<HolderSums> memory;
  for (const Run& run : runs) {
    const auto [place, is_new] = places.try_emplace(split.KeyOf(run.container), memory.size());
    if (is_new) memory.push_back({{place->first, split.ScopeOf(run.container)}});
    place_of_run.push_back(place->second);
  }
  std::vector<HolderSums> cpu = memory;
  const std::vector<int64_t> machine_ms = covered_ms;
  std::vector<std::pair<size_t, int64_t>> step_and_ms_of_run(runs.size());
  const auto add_share = [&](const ScanRow& row, size_t step, double share) {
    for (const auto& [metric, all] : {std::pair(Metric::kMemory, &memory), {Metric::kCpu, &cpu}}) {
      const Aggregate part = row.Of(metric);
      if (part.covered_ms == 0) continue;
      std::vector<double>& sums = (*all)[place_of_run[row.index]].sums;
      sums.resize(covered_ms.size());
      sums[step] += share * part.Mean(metric).value_or(0) * static_cast<double>(part.covered_ms);
    }
    if (machine_ms[step] > 0) return;
    // The machine has no samples, as in an import, so its time is that of all its containers.
    if (covered_ms[step] == 0) {
      for (const Window& span : Within(node.sampled, grid.Span(step)))
        covered_ms[step] += span.length_ms();
    }
    // A rollup's samples may reach a little outside its step.
    auto& [last_step, run_ms] = step_and_ms_of_run[row.index];
    run_ms = std::llround(share * static_cast<double>(row.covered_ms())) +
             (std::exchange(last_step, step) == step ? run_ms : 0);
    covered_ms[step] = std::max(covered_ms[step], run_ms);
    view.charts.by_end_ms[grid.EndMs(step)].sample_ms =
        row.covered_ms() / std::max<int64_t>(1, row.samples());
  };
  const auto add = [&](const ScanRow& row) {
    const size_t last_step = grid.IndexOf(row.end_ms);
    if (machine_ms[last_step] > 0 || (row.sample == nullptr && row.covered_ms() <= grid.step_ms)) {
      add_share(row, last_step, 1);
      return;
    }
    // Imported series have steps of their own, so a row counts in each step that it covers.
    const Window span{row.end_ms - row.covered_ms(), row.end_ms};
    for (size_t step = grid.IndexOf(span.from_ms + 1); step <= last_step; ++step) {
      const int64_t overlap_ms = OverlapMs(span, grid.Span(step));
      if (overlap_ms > 0)
        add_share(row, step,
                  static_cast<double>(overlap_ms) / static_cast<double>(span.length_ms()));
    }
  };
  Scan(fleet, Subject::kContainer, plan, SeriesOf(runs), {{{Metric::kMemory, Metric::kCpu}}, add});
  view.memory_holders = LargestHolders(std::move(memory), grid, covered_ms);
  view.cpu_holders = LargestHolders(std::move(cpu), grid, covered_ms);
}

int64_t NodeStepMs(Fleet& fleet, const Node& node, const Window& window) {
  const Spans sampled = Within(node.sampled, window);
  // A shorter step than the machine's would give a sample of `run` a step of its own.
  int64_t step_ms = RoundStepMs(
      sampled.empty() ? 0 : sampled.back().to_ms - sampled.front().from_ms, kMostChartSteps);
  int64_t samples = 0;
  for (const FileSlice& slice : node.slices) {
    fleet.Read(slice.file, [&](FileReader& reader) {
      step_ms = std::max(step_ms, RoundStepMs(reader.LongestIntervalNearMs(window.to_ms), 1));
      if (step_ms < SpanMs(Tier::kFiveMinutes) && window.length_ms() >= kHourMs)
        samples += reader.CountSamples(Subject::kContainer, window, kMostRawNodeSamples);
    });
  }
  return samples >= kMostRawNodeSamples ? std::max(step_ms, SpanMs(Tier::kFiveMinutes)) : step_ms;
}

}  // namespace

NodeView QueryNodeView(Fleet& fleet, const Recorders& recorders, const std::string& name) {
  const Window window = recorders.SampledWindow();
  std::deque<Node> nodes = CatalogueNodes(fleet, {window});
  const auto place = std::ranges::find(nodes, name, &Node::name) - nodes.begin();
  if (place == std::ssize(nodes)) {
    std::vector<std::string> known;
    known.reserve(nodes.size());
    for (const Node& node : nodes) known.push_back(node.name);
    RejectUnknown("node", name, known, "the overview lists them");
  }
  int64_t step_ms = NodeStepMs(fleet, nodes[place], window);
  const Plan plan = PlanSteps(fleet, window, step_ms);
  const StepGrid grid{plan.window, step_ms};
  // Which file owns which time depends on the plan.
  nodes = CatalogueNodes(fleet, plan);
  if (!fleet.is_answer_valid()) return {};
  const Selection selection{.filters = {{"node", name}},
                            .accepts = [&](const Container& run) { return run.node == name; }};
  NodeView view{.charts = {step_ms}, .events = QueryEvents(fleet, window, selection, {})};
  AddHolders(fleet, plan, grid, nodes[place], RunsThatAddUp(CatalogueRuns(fleet, plan, selection)),
             AddMachine(fleet, plan, grid, nodes[place], view.charts), view);
  std::erase_if(view.events,
                [&](const RecordedEvent& event) { return event.node != name || IsRoutine(event); });
  return view;
}

}  // namespace headroom
