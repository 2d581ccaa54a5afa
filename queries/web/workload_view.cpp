#include "queries/web/workload_view.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "queries/history.h"
#include "queries/pod_traffic.h"
#include "schema/model/json.h"

namespace headroom {
namespace {

// A point takes about a kilobyte while the answer is built.
constexpr int64_t kMostWorkloadPoints = 40'000;
// Each run can add a partial step at both its ends, so many runs are read a batch at a time.
constexpr size_t kChartedRunsPerBatch = kMostWorkloadPoints / 4;

constexpr std::array kMemoryKinds{Metric::kMemoryAnon, Metric::kMemoryShmem, Metric::kMemoryKernel,
                                  Metric::kMemoryFile, Metric::kSwap};
// Each of these is shown for its own highest run.
constexpr std::array kStrainMetrics{
    Metric::kCpuThrottledRatio, Metric::kCpuPressure, Metric::kMemoryPressure, Metric::kIoPressure,
    Metric::kDiskRead,          Metric::kDiskWrite,   Metric::kNetRx,          Metric::kNetTx};

void AddToStep(const History& history, const RunHistory& run, const HistoryPoint& point,
               ChartStep& step) {
  const Reading& memory = point.readings[0];
  const Reading& cpu = point.readings[1];
  const Limits& limits = run.limits[point.limits];
  step.sample_ms = std::max(step.sample_ms, point.covered_ms / std::max<int64_t>(1, point.samples));
  // The fullest replica is the one that runs out. Among those without a limit, it is the largest.
  const std::optional<double> used_ratio = RatioIfKnown(memory.max, limits.memory_bytes.in_effect);
  if (used_ratio ? step.Raise("memory_used_ratio", used_ratio)
                 : !step.values.contains("memory_used_ratio") &&
                       step.Raise("memory_bytes_max", memory.max)) {
    step.Set("memory_bytes_max", memory.max);
    step.Set("memory_bytes", memory.mean);
    step.Set("memory_limit_bytes", limits.memory_bytes.in_effect);
    step.Set("memory_request_bytes", limits.requests.memory_bytes);
    for (const Metric kind : kMemoryKinds) step.Set(Info(kind).name, history.MeanOf(point, kind));
  }
  step.Raise("cpu_cores", cpu.mean);
  if (step.Raise("cpu_cores_max", cpu.max)) {
    step.Set("cpu_limit_cores", limits.cpu_cores.in_effect);
    step.Set("cpu_request_cores", limits.requests.cpu_cores);
  }
  for (const Metric metric : kStrainMetrics)
    step.Raise(Info(metric).name, history.MeanOf(point, metric));
}

void ChartRuns(Fleet& fleet, const Window& window, const HistoryRequest& request,
               std::span<ListedRun> runs, ChartSteps& charts) {
  Selection selection;
  std::map<std::string_view, ListedRun*> by_id;
  for (ListedRun& run : runs) {
    selection.container_ids.push_back(run.container.identity.container_id);
    by_id[run.container.identity.container_id] = &run;
  }
  History history = QueryHistory(fleet, window, selection, request);
  LendPodTraffic(fleet, window, request, history);
  charts.step_ms = history.plan.resolution_ms;
  for (const RunHistory& run : history.runs) {
    ListedRun& listed = *by_id.at(run.container.identity.container_id);
    for (const HistoryPoint& point : run.points) {
      AddToStep(history, run, point, charts.by_end_ms[point.unix_ms]);
      RaiseIfKnown(listed.memory_max_bytes, point.readings[0].max);
    }
  }
}

void AddCharts(Fleet& fleet, const Window& window, WorkloadView& view) {
  Window lives{window.to_ms, window.from_ms};
  int64_t lived_ms = 0;
  for (const ListedRun& run : view.runs) {
    const Window life = Intersection(run.container.LifeUpTo(run.known_until_ms), window);
    lives = {std::min(lives.from_ms, life.from_ms), std::max(lives.to_ms, life.to_ms)};
    lived_ms += std::max<int64_t>(0, life.length_ms());
  }
  HistoryRequest request{{Metric::kMemory, Metric::kCpu},
                         std::max(RoundStepMs(lives.length_ms(), kMostChartSteps),
                                  RoundStepMs(lived_ms, kMostWorkloadPoints / 2)),
                         kMostWorkloadPoints};
  request.metrics.insert(request.metrics.end(), kMemoryKinds.begin(), kMemoryKinds.end());
  request.metrics.insert(request.metrics.end(), kStrainMetrics.begin(), kStrainMetrics.end());
  for (std::span left(view.runs); !left.empty();) {
    const size_t count = std::min(kChartedRunsPerBatch, left.size());
    ChartRuns(fleet, window, request, left.first(count), view.charts);
    left = left.subspan(count);
  }
}

// In a rolling update, an old replica that restarts is no release back to the old image.
void AddReleases(const std::vector<const Run*>& by_start, const Window& window,
                 std::vector<RecordedEvent>& events) {
  constexpr int64_t kRestartMs = 5 * kMinuteMs;
  std::string released;
  std::map<std::string_view, const Container*> last_of_name;
  std::map<std::string_view, int64_t> in_use_until_ms;
  for (const Run* run : by_start) {
    const Identity& identity = run->container.identity;
    if (identity.image.empty() || !identity.started_ms) continue;
    const int64_t started_ms = *identity.started_ms;
    const Container* earlier = std::exchange(last_of_name[identity.name], &run->container);
    const bool is_restart = earlier != nullptr && earlier->identity.image == identity.image &&
                            started_ms - earlier->ended_ms.value_or(started_ms) <= kRestartMs;
    int64_t& until_ms = in_use_until_ms[identity.image];
    if (identity.image != released && !is_restart && until_ms <= started_ms) {
      if (!released.empty() && window.Holds(started_ms)) {
        events.push_back({started_ms, "release", run->container.node,
                          std::make_shared<const Container>(run->container),
                          DumpJson({{"image", identity.image}, {"previous_image", released}})});
      }
      released = identity.image;
    }
    until_ms = std::max(until_ms, run->KnownUntilMs());
  }
}

}  // namespace

bool WorkloadChoice::IsOfWorkload(const Container& container) const {
  return container.identity.workload == workload &&
         std::ranges::all_of(scope, [&](const auto& label) {
           return container.ValueOf(label.first) == label.second;
         });
}

bool WorkloadChoice::Takes(const Container& container) const {
  return IsOfWorkload(container) && (name.empty() || container.identity.name == name) &&
         (node.empty() || container.node == node);
}

WorkloadView QueryWorkloadView(Fleet& fleet, const Recorders& recorders,
                               const WorkloadChoice& choice) {
  const Window window = recorders.SampledWindow();
  const std::deque<Run> runs = CatalogueRuns(
      fleet, {window}, {.accepts = [&](const Container& run) { return choice.IsOfWorkload(run); }},
      RunsWanted::kLivingOrWithEvents);
  std::vector<const Run*> by_start;
  for (const Run& run : runs) {
    if (run.container.identity.started_ms <= window.to_ms) by_start.push_back(&run);
  }
  if (by_start.empty()) std::ignore = FindNamedRuns(fleet, {choice.workload});
  std::ranges::stable_sort(by_start, {},
                           [](const Run* run) { return run->container.identity.started_ms; });
  WorkloadView view;
  std::set<std::pair<std::string_view, std::string_view>> replicas;
  std::set<std::string_view> nodes;
  for (const Run* run : by_start) {
    replicas.emplace(run->container.node, run->container.identity.name);
    if (!choice.Takes(run->container)) continue;
    nodes.insert(run->container.node);
    view.runs.push_back({run->container, run->StateAt(window.to_ms), run->LimitsAt(window.to_ms),
                         std::min(window.to_ms, run->KnownUntilMs())});
  }
  view.replicas = std::ssize(replicas);
  std::ranges::reverse(view.runs);
  if (view.runs.empty()) return view;
  AddCharts(fleet, window, view);

  view.events = QueryEvents(
      fleet, window, {.accepts = [&](const Container& run) { return choice.Takes(run); }}, {});
  std::erase_if(view.events, [&](const RecordedEvent& event) {
    // A kill outside the recorded containers would read as one of this workload's.
    return !nodes.contains(event.node) || (!event.container && event.kind == "oom_kill");
  });
  AddReleases(by_start, window, view.events);
  std::ranges::stable_sort(view.events, {}, &RecordedEvent::unix_ms);
  return view;
}

Advice QueryWorkloadAdvice(Fleet& fleet, const Window& window, const WorkloadChoice& choice) {
  Advice advice = QueryAdvice(fleet, window, {.filters = {{"workload", choice.workload}}});
  std::erase_if(advice.workloads, [&](const WorkloadAdvice& each) {
    return !choice.IsOfWorkload(each.replicas.front());
  });
  return advice;
}

}  // namespace headroom
