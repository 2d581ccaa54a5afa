#include "queries/capacity.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "queries/advice_evidence.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr int64_t kReportAdviceMs = 14 * kDayMs;

Spans SampledByAny(const NodeTracks& nodes) {
  Spans spans;
  for (const auto& [name, node] : nodes) {
    spans.insert(spans.end(), node.sampled.begin(), node.sampled.end());
  }
  return Union(std::move(spans));
}

// Hours are kept to for as long as a file usually has them, since a forecast needs each day's peak.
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
  for (const Piece& piece : plan.pieces) tier = std::max(tier, piece.tier);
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
      std::min(window.to_ms, run.container.ended_ms.value_or(run.LastWatchedMs()));
  const auto lived_ms = static_cast<double>(OverlapMs(run.container.LifeUpTo(until_ms), window));
  line.lived_ms += lived_ms;
  line.covered_ms += std::min(run.covered_ms, lived_ms);
  for (const Resource resource : kResources) line.spend[resource].Add(run.SpendOf(resource));
}

void PriceLine(CapacityLine& line, const MaybeAmounts& prices) {
  for (const Resource resource : kResources) {
    const std::optional<double> price = prices[resource];
    const std::optional<double> hours = line.spend[resource].wasted_hours;
    if (price && hours) AddIfKnown(line.wasted_cost, *price * *hours);
  }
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

  void Measure(const Window& asked) {
    const Tier tier = TierForSteps(SampledByAny(FindNodes(fleet_, asked, selection_)));
    report_.plan = PlanWindow(fleet_, asked, {.coarsest = tier});
    const Window& window = report_.plan.window;
    nodes_ = FindNodes(fleet_, window, selection_);
    report_.sampled = SampledByAny(nodes_);
    const Grid& grid = report_.grid = GridOver(report_.sampled, report_.plan);
    MeasureNodes(fleet_, report_.plan, grid, nodes_);
    const std::vector<Portion> portions = Apportion(fleet_, Subject::kContainer, report_.plan);
    runs_ = FindRuns(portions, selection_, nodes_);
    std::vector<std::pair<CapacityWorkload*, Group*>> homes(runs_.size());
    for (size_t index = 0; index < runs_.size(); ++index) {
      const Container& container = runs_[index].container;
      if (runs_[index].nested) continue;
      homes[index].first = &workloads_[container.identity.workload];
      if (!by().empty()) homes[index].second = &groups_[container.ValueOf(by())];
    }
    report_.plot_grid = PlotGridFor(grid, workloads_.size());
    MeasureRuns(portions, grid, runs_, [&](size_t index, const RunStep& step) {
      const auto [workload, group] = homes[index];
      if (workload == nullptr) return;
      for (const Resource resource : kResources) {
        report_.outlook[resource].containers.Add(grid, step, resource);
        if (group != nullptr) group->curves[resource].Add(grid, step, resource);
      }
      if (!report_.request.plots) return;
      workload->plot.Add(report_.plot_grid, grid.Span(step.step).to_ms, step);
    });
    report_.risks = FindRisks(runs_, window);
    std::erase_if(runs_, [](const RunTrack& run) { return run.nested || run.covered_ms == 0; });
    std::ranges::stable_sort(runs_, {},
                             [](const RunTrack& run) { return run.container.identity.started_ms; });
  }

  void Advise() {
    const Window& window = report_.plan.window;
    report_.advice_window = {std::max(window.from_ms, window.to_ms - kReportAdviceMs),
                             window.to_ms};
    for (WorkloadAdvice& advice :
         QueryAdvice(fleet_, report_.advice_window, selection_, report_.request.policy).workloads) {
      const auto workload = workloads_.find(advice.workload);
      if (workload != workloads_.end()) workload->second.advised = std::move(advice.advised);
    }
  }

  void SumNodes() {
    std::map<const NodeTrack*, std::vector<const RunTrack*>> running;
    for (const RunTrack& run : runs_) {
      if (run.running) running[run.node].push_back(&run);
    }
    for (const auto& [name, track] : nodes_) {
      CapacityNode& node = report_.nodes.emplace_back();
      node.node = name;
      node.coverage = ShareOfWindow(report_.plan.window, track.sampled);
      for (const Resource resource : kResources) {
        const NodeTrack::Side& side = track.sides[resource];
        Commitment& commitment = node.commitment[resource];
        commitment = CommitmentOf(running[&track], resource);
        // A node that is no longer sampled is unknown, not empty.
        if (IsSampledAtEnd(track)) commitment.capacity = track.Allocatable()[resource];
        report_.outlook[resource].commitment.Add(commitment);
        node.machine_peak[resource] = side.machine_peak;
        node.containers_peak[resource] = side.containers_peak;
        node.peak_allocated[resource] = side.peak_allocated;
        node.forecast[resource] = ForecastRunOut(report_.grid, side.used, track.Total()[resource]);
      }
    }
  }

  // An import has a node only while a container of it has rows, so such nodes count as one.
  void MeasureCoverage() {
    Spans imported;
    double sum = 0;
    for (const auto& [name, track] : nodes_) {
      if (track.WasRecorded()) {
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

  void LookAhead(Resource resource) {
    const Grid& grid = report_.grid;
    Outlook& outlook = report_.outlook[resource];
    SummedCurves& containers = outlook.containers;
    if (containers.used.empty())
      containers = {Curve(grid.steps), Curve(grid.steps), Curve(grid.steps)};
    outlook.capacity = outlook.machines = Curve(grid.steps);
    std::vector<int64_t> machines(grid.steps);
    std::optional<double> size;
    for (const auto& [name, track] : nodes_) {
      const NodeTrack::Side& side = track.sides[resource];
      for (size_t step = 0; step < grid.steps; ++step) {
        // A node that takes another's place within a step must not count beside it.
        const double share =
            RatioIfKnown(OverlapMs(track.sampled, grid.Span(step)), grid.sampled_ms[step])
                .value_or(0);
        AddIfKnown(outlook.capacity[step], ScaledIfKnown(side.allocatable[step], share));
        AddIfKnown(outlook.machines[step], ScaledIfKnown(side.used[step], share));
        machines[step] += side.used[step] ? 1 : 0;
      }
      if (IsSampledAtEnd(track)) AddIfKnown(size, track.Total()[resource]);
    }
    int64_t latest_machines = 0;
    for (const int64_t count : machines) latest_machines = count > 0 ? count : latest_machines;
    outlook.forecasts_machines = latest_machines > 0;
    Curve used = outlook.forecasts_machines ? outlook.machines : containers.used;
    Curve allocated = containers.allocated;
    // Before a node's recorder was started its load is unknown, and must not pass for growth.
    for (size_t step = 0; step < grid.steps; ++step) {
      if (machines[step] < latest_machines) used[step] = allocated[step] = std::nullopt;
    }
    const Commitment& commitment = outlook.commitment;
    if (!outlook.forecasts_machines) {
      size = commitment.unallocated == 0 ? commitment.allocated : std::nullopt;
    }
    outlook.use_forecast = ForecastRunOut(grid, used, size);
    outlook.allocation_forecast = ForecastRunOut(grid, allocated, commitment.capacity);
  }

  void PackRunning() {
    NodesNeeded needed{report_.request.node_size};
    const auto largest = std::ranges::max_element(
        nodes_, {}, [](const auto& node) { return node.second.Allocatable().memory; });
    for (const Resource resource : kResources) {
      if (needed.node_size[resource] || largest == nodes_.end()) continue;
      needed.node_size[resource] = largest->second.Allocatable()[resource];
    }
    std::vector<Footprint> advised;
    std::vector<Footprint> allocated;
    for (const RunTrack& run : runs_) {
      if (!run.running || run.limits.requests.opportunistic) continue;
      const Sizing& sizing = workloads_[run.container.identity.workload].advised;
      const MaybeAmounts requests{sizing.memory_request_bytes, sizing.cpu_request_cores};
      Footprint& today = allocated.emplace_back();
      Footprint& wanted = advised.emplace_back();
      for (const Resource resource : kResources) {
        const std::optional<double> held = AllocationOf(run.limits)[resource];
        today[resource] = held.value_or(run.sides[resource].max.value_or(0));
        wanted[resource] = requests[resource].value_or(today[resource]);
        if (held && requests[resource])
          AddIfKnown(report_.freed[resource], *held - wanted[resource]);
      }
      needed.unadvised += requests.memory && requests.cpu ? 0 : 1;
    }
    if (advised.empty() || (!needed.node_size.memory && !needed.node_size.cpu)) return;
    needed.containers = std::ssize(advised);
    needed.advised = Pack(std::move(advised), needed.node_size);
    needed.allocated = Pack(std::move(allocated), needed.node_size);
    report_.nodes_needed = needed;
  }

  void CloseLines() {
    const Window& window = report_.plan.window;
    for (const RunTrack& run : runs_) {
      PostRun(report_.total, run, window);
      if (!by().empty()) PostRun(groups_[run.container.ValueOf(by())].line, run, window);
      CapacityWorkload& workload = workloads_[run.container.identity.workload];
      PostRun(workload.line, run, window);
      // Runs come oldest first. Of replicas that differ, the peak belongs beside the largest limit.
      const bool is_lesser =
          workload.line.running > (run.running ? 1 : 0) &&
          (!run.running || MemoryRoomBytes(run.limits) < MemoryRoomBytes(workload.limits));
      if (!is_lesser) workload.limits = run.limits;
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
      workload.line.key = key;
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

  [[nodiscard]] bool IsSampledAtEnd(const NodeTrack& track) const {
    return report_.plan.window.to_ms - track.LastSampledMs() <
           std::max(3 * report_.plan.resolution_ms, kMinuteMs);
  }

  // A node keeps the sum of all its containers at each tick, which is of no use for a part of them.
  // Guests that are written between ticks may be missing from it, and then it is too low.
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
  std::vector<RunTrack> runs_;  // Once measured, those that sums count, oldest first.
  std::map<std::string, CapacityWorkload> workloads_;
  std::map<std::string, Group> groups_;
};

}  // namespace

CapacityReport QueryCapacity(Fleet& fleet, const Window& window, const Selection& selection,
                             const CapacityRequest& request) {
  CapacityReport report{.request = request};
  CapacityPlanner planner(fleet, selection, report);
  planner.Measure(window);
  planner.Advise();
  planner.SumNodes();
  planner.MeasureCoverage();
  for (const Resource resource : kResources) planner.LookAhead(resource);
  planner.PackRunning();
  planner.CloseLines();
  if (report.workloads.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  if (report.groups.size() == 1 && report.groups.front().key.empty()) {
    fleet.notes.push_back(fmt::format("no container has a value for '{}'", request.by));
  }
  return report;
}

}  // namespace headroom
