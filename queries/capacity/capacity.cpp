#include "queries/capacity/capacity.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "queries/advice/evidence.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

Spans SampledByAny(const std::deque<Node>& nodes, const Window& window) {
  Spans spans;
  for (const Node& node : nodes)
    std::ranges::copy(Within(node.sampled, window), std::back_inserter(spans));
  return Union(std::move(spans));
}

// Hourly steps serve for up to 400 days, their default retention: daily steps would hide each day's
// peak from the forecast.
Tier TierForSteps(const Spans& sampled) {
  const int64_t length_ms = sampled.empty() ? 0 : sampled.back().to_ms - sampled.front().from_ms;
  if (length_ms <= kHourMs) return Tier::kRaw;
  if (length_ms <= 2 * kDayMs) return Tier::kFiveMinutes;
  return length_ms <= 400 * kDayMs ? Tier::kHour : Tier::kDay;
}

Grid GridOver(const Spans& sampled, const Plan& plan) {
  if (sampled.empty()) return {};
  const Window recorded{sampled.front().from_ms, sampled.back().to_ms};
  Tier tier = Tier::kRaw;
  for (const Segment& segment : plan.segments) tier = std::max(tier, segment.tier);
  // Ticks are not on this grid, so a step of raw samples must be wide enough to always hold one.
  const int64_t least_ms = tier == Tier::kRaw
                               ? std::max(2 * plan.resolution_ms, recorded.length_ms() / 300)
                               : std::max(SpanMs(tier), plan.resolution_ms);
  int64_t step_ms = kDayMs;
  for (const int64_t finer_s : {3600, 900, 300, 60, 30, 10, 5, 2, 1}) {
    if (finer_s * kSecondMs >= least_ms) step_ms = finer_s * kSecondMs;
  }
  const int64_t from_ms = FloorTo(recorded.from_ms, step_ms);
  Grid grid{from_ms, step_ms,
            static_cast<size_t>((CeilTo(recorded.to_ms, step_ms) - from_ms) / step_ms)};
  for (size_t step = 0; step < grid.steps; ++step) {
    grid.sampled_ms.push_back(static_cast<double>(OverlapMs(sampled, grid.Span(step))));
  }
  return grid;
}

void PostRun(CapacityLine& line, const RunTrack& run, const Window& window) {
  ++line.runs;
  line.running += run.running ? 1 : 0;
  const int64_t until_ms =
      std::min(window.to_ms, run.container->ended_ms.value_or(run.LastWatchedMs()));
  const auto lived_ms = static_cast<double>(OverlapMs(run.container->LifeUpTo(until_ms), window));
  line.lived_ms += lived_ms;
  line.covered_ms += std::min(run.covered_ms, lived_ms);
  for (const Resource resource : kResources) line.spend[resource].Add(run.SpendOf(resource));
}

void MarkShortOfMemory(const WorkloadSplit& split, std::vector<RunTrack>& runs) {
  const auto sizing_of = [&](const RunTrack& run) {
    return std::pair(split.KeyOf(*run.container), run.limits->memory_bytes.own);
  };
  std::set<std::pair<WorkloadKey, std::optional<double>>> killed;
  for (const RunTrack& run : runs) {
    const Ending& ending = run.container->ending;
    if (ending.oom_killed && !ending.inferred && run.limits->memory_bytes.own) {
      killed.insert(sizing_of(run));
    }
  }
  if (killed.empty()) return;
  for (RunTrack& run : runs) run.is_short_of_memory = killed.contains(sizing_of(run));
}

void PriceLine(CapacityLine& line, const MaybeAmounts& prices) {
  const auto& [memory, cpu] = line.spend;
  line.allocated_cost = CostOf({memory.allocated_hours, cpu.allocated_hours}, prices);
  line.used_cost = CostOf({memory.used_hours, cpu.used_hours}, prices);
  line.wasted_cost = CostOf({memory.wasted_hours, cpu.wasted_hours}, prices);
}

// Without prices, a core weighs as much as the 4 GiB that a general-purpose machine has for each.
auto WasteRank(const CapacityLine& line) {
  return std::pair(line.wasted_cost, line.spend.memory.wasted_hours.value_or(0) +
                                         4 * line.spend.cpu.wasted_hours.value_or(0));
}

class CapacityPlanner {
 public:
  CapacityPlanner(Fleet& fleet, const Selection& selection, CapacityReport& report)
      : fleet_(fleet), selection_(selection), report_(report) {}

  void ChoosePlan(const Window& asked) {
    const Tier tier = TierForSteps(SampledByAny(SelectNodes(fleet_, {asked}, selection_), asked));
    report_.plan = PlanWindow(fleet_, asked, {.coarsest = tier});
  }

  void Measure() {
    const Plan& plan = report_.plan;
    const Window& window = plan.window;
    const std::deque<Node>& nodes = machines_ = SelectNodes(fleet_, plan, selection_);
    report_.sampled = SampledByAny(nodes, window);
    const Grid& grid = report_.grid = GridOver(report_.sampled, plan);
    nodes_ = MeasureNodes(fleet_, plan, grid, nodes, report_.request.node_size);
    catalogue_ = CatalogueRuns(fleet_, plan, selection_);
    std::erase_if(catalogue_, [](const Run& run) { return run.container.identity.is_pause(); });
    runs_ = TrackRuns(catalogue_, nodes_, window.to_ms);
    std::vector<std::pair<CapacityWorkload*, Group*>> homes(runs_.size());
    for (size_t index = 0; index < runs_.size(); ++index) {
      const Container& container = *runs_[index].container;
      if (runs_[index].nested) continue;
      summed_.push_back(&catalogue_[index]);
      homes[index].first = &workloads_[split_.KeyOf(container)];
      if (!by().empty()) homes[index].second = &groups_[container.ValueOf(by())];
    }
    report_.plot_grid = PlotGridFor(grid, workloads_.size());
    MeasureRuns(fleet_, plan, grid, catalogue_, runs_, [&](size_t index, const RunStep& step) {
      const auto [workload, group] = homes[index];
      if (workload == nullptr) return;
      for (const Resource resource : kResources) {
        report_.outlook[resource].containers.Add(grid, step, resource);
        if (group != nullptr) group->curves[resource].Add(grid, step, resource);
      }
      if (!report_.request.plots) return;
      workload->plot.Add(report_.plot_grid, grid.Span(step.step).to_ms, step);
    });
    MarkShortOfMemory(split_, runs_);
    report_.risks = FindRisks(runs_, split_, window);
    std::erase_if(runs_, [](const RunTrack& run) { return run.nested || run.covered_ms == 0; });
    std::ranges::sort(runs_, {}, [](const RunTrack& run) {
      return std::tie(run.container->identity.started_ms, run.container->identity.container_id);
    });
  }

  // Comes before Measure, so that the two do not hold their runs in memory at once.
  void Advise() {
    Advice advice = QueryAdvice(fleet_, report_.plan.window, selection_, report_.request.policy);
    split_ = std::move(advice.split);
    for (WorkloadAdvice& each : advice.workloads) {
      CapacityWorkload& workload = workloads_[each.workload];
      workload.backtest_failed = each.backtest_failed();
      workload.advised = std::move(each.advised);
    }
  }

  void SumNodes() {
    std::map<const NodeTrack*, std::vector<const RunTrack*>> running;
    for (const RunTrack& run : runs_) {
      if (run.running) running[run.node].push_back(&run);
    }
    const std::map<std::string, MaybeAmounts> reserved = ReservedByNode();
    for (const auto& [name, track] : nodes_) {
      CapacityNode& node = report_.nodes.emplace_back();
      node.node = name;
      node.coverage = ShareOfWindow(report_.plan.window, track.sampled);
      for (const Resource resource : kResources) {
        const NodeTrack::Side& side = track.sides[resource];
        Commitment& commitment = node.commitment[resource];
        commitment = CommitmentOf(running[&track], resource);
        if (track.is_sampled_at_end && reserved.contains(name)) {
          AddIfKnown(commitment.allocated, reserved.at(name)[resource]);
        }
        // A node that is no longer sampled is unknown, not empty.
        if (track.is_sampled_at_end) commitment.capacity = track.Allocatable()[resource];
        report_.outlook[resource].commitment.Add(commitment);
        node.machine_peak[resource] = side.machine_peak;
        node.containers_peak[resource] = side.containers_peak;
        node.peak_allocated[resource] = side.peak_allocated;
        node.forecast[resource] =
            ForecastRunOut(report_.grid, side.highest, track.Total()[resource]);
      }
    }
  }

  // An import has a node only while a container of it has rows, so such nodes count as one.
  void MeasureCoverage() {
    Spans imported;
    double sum = 0;
    for (const auto& [name, track] : nodes_) {
      if (track.is_recorded) {
        ++report_.recorded_nodes;
        sum += ShareOfWindow(report_.plan.window, track.sampled);
      } else {
        imported.insert(imported.end(), track.sampled.begin(), track.sampled.end());
      }
    }
    const int64_t sources = report_.recorded_nodes + (imported.empty() ? 0 : 1);
    sum += ShareOfWindow(report_.plan.window, Union(std::move(imported)));
    report_.coverage = sum / static_cast<double>(std::max<int64_t>(1, sources));
  }

  void ForecastFleet() {
    LookAhead(fleet_, report_.plan, report_.grid, nodes_, SeriesOf(machines_), summed_,
              report_.has_whole_nodes, report_.outlook);
  }

  void PackRunning() {
    const auto advice_for = [&](const RunTrack& run) -> const Sizing& {
      return workloads_[split_.KeyOf(*run.container)].advised;
    };
    for (const RunTrack& run : runs_) {
      if (!run.running) continue;
      const Sizing& sizing = advice_for(run);
      const MaybeAmounts requests{sizing.memory_request_bytes, sizing.cpu_request_cores};
      for (const Resource resource : kResources) {
        const std::optional<double> held = AllocationOf(*run.limits)[resource];
        const std::optional<double> wanted = requests[resource];
        if (held && wanted) AddIfKnown(report_.freed[resource], *held - *wanted);
      }
    }
    report_.nodes_needed =
        CountNodesNeeded(runs_, advice_for, nodes_, report_.request.node_size, report_.outlook);
  }

  void CloseLines() {
    const Window& window = report_.plan.window;
    for (const RunTrack& run : runs_) {
      PostRun(report_.total, run, window);
      if (!by().empty()) PostRun(groups_[run.container->ValueOf(by())].line, run, window);
      CapacityWorkload& workload = workloads_[split_.KeyOf(*run.container)];
      PostRun(workload.line, run, window);
      workload.groups.insert(
          run.container->ValueOf(by().empty() || by() == "workload" ? "team" : by()));
      // Runs come oldest first. Of replicas that differ, the peak belongs beside the largest limit.
      const bool is_lesser =
          workload.line.running > (run.running ? 1 : 0) &&
          (!run.running || MemoryRoomBytes(*run.limits) < MemoryRoomBytes(workload.limits));
      if (!is_lesser) workload.limits = *run.limits;
      for (const Resource resource : kResources) {
        RaiseIfKnown(workload.line.peak[resource].amount, run.sides[resource].max);
      }
    }
    const MaybeAmounts& prices = report_.request.prices;
    PriceLine(report_.total, prices);
    for (const Resource resource : kResources) {
      report_.total.peak[resource] = PeakOf(report_.outlook[resource].containers, resource,
                                            nodes_.size() == 1 ? nodes_.begin()->first : "");
    }
    for (auto& [key, workload] : workloads_) {
      workload.key = key;
      workload.line.key = key.Title();
      workload.groups.erase("");
      PriceLine(workload.line, prices);
      if (workload.line.runs > 0) report_.workloads.push_back(std::move(workload));
    }
    for (auto& [key, group] : groups_) {
      group.line.key = key;
      PriceLine(group.line, prices);
      for (const Resource resource : kResources) {
        group.line.peak[resource] =
            PeakOf(group.curves[resource], resource, by() == "node" ? key : "");
      }
      if (group.line.runs > 0) report_.groups.push_back(std::move(group.line));
    }
    std::ranges::stable_sort(report_.workloads, std::greater(),
                             [](const CapacityWorkload& each) { return WasteRank(each.line); });
    std::ranges::stable_sort(report_.groups, std::greater(), WasteRank);
  }

 private:
  struct Group {
    CapacityLine line;
    PerResource<SummedCurves> curves;
  };

  [[nodiscard]] const std::string& by() const { return report_.request.by; }

  // At the window's end, for pods beyond their running containers.
  [[nodiscard]] std::map<std::string, MaybeAmounts> ReservedByNode() const {
    const int64_t at_ms = report_.plan.window.to_ms;
    std::map<std::string, MaybeAmounts> reserved;
    std::set<std::string> pods;
    for (const ReservationPeriod& period : ReadReservations(fleet_, {at_ms, at_ms})) {
      if (!period.IsHeldAt(at_ms) || !selection_.Passes(period.pod) ||
          !pods.insert(period.pod.node + "/" + period.pod.identity.container_id).second) {
        continue;
      }
      for (const Resource resource : kResources) {
        AddIfKnown(reserved[period.pod.node][resource], AllocationOf(period.limits)[resource]);
      }
    }
    return reserved;
  }

  // A node keeps the sum of all its containers at each tick, which is of no use for a part of them.
  // Agents that are written between ticks may be missing from it, and then it is too low.
  [[nodiscard]] Peak PeakOf(const SummedCurves& curves, Resource resource,
                            const std::string& node_name) const {
    const Peak summed = curves.PeakOn(report_.grid);
    const auto node = nodes_.find(node_name);
    const bool whole_nodes = std::ranges::all_of(
        selection_.filters, [](const auto& filter) { return filter.first == "node"; });
    if (node == nodes_.end() || !whole_nodes) return summed;
    const Peak& exact = node->second.sides[resource].containers_peak;
    return exact.amount >= summed.amount.value_or(0) * 0.99 ? exact : summed;
  }

  Fleet& fleet_;
  const Selection& selection_;
  CapacityReport& report_;
  NodeTracks nodes_;
  std::deque<Run> catalogue_;
  std::vector<RunTrack> runs_;  // Once measured, those that sums count, oldest first.
  std::deque<Node> machines_;
  std::vector<const Series*> summed_;  // The runs that are not within another.
  WorkloadSplit split_;
  std::map<WorkloadKey, CapacityWorkload> workloads_;
  std::map<std::string, Group> groups_;
};

}  // namespace

CapacityReport QueryCapacity(Fleet& fleet, const Window& window, const Selection& selection,
                             const CapacityRequest& request) {
  CapacityReport report{
      .request = request, .filters = selection.filters, .has_whole_nodes = selection.CoversNodes()};
  CapacityPlanner planner(fleet, selection, report);
  planner.ChoosePlan(window);
  planner.Advise();
  planner.Measure();
  planner.SumNodes();
  planner.MeasureCoverage();
  planner.ForecastFleet();
  planner.PackRunning();
  planner.CloseLines();
  if (report.workloads.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  if (report.groups.size() == 1 && report.groups.front().key.empty()) {
    fleet.notes.push_back(fmt::format("no container has a value for '{}'", request.by));
  }
  return report;
}

}  // namespace headroom
