#include "queries/post_mortem.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr size_t kMostNeighbours = 5;

// Newest first.
std::deque<Run> RunsUpTo(Fleet& fleet, const Selection& selection, int64_t to_ms) {
  std::deque<Run> runs = CatalogueRuns(fleet, {{kAllTime.from_ms, to_ms}}, selection);
  std::erase_if(runs, [&](const Run& run) { return run.container.identity.started_ms > to_ms; });
  HidePauses(runs);
  std::ranges::sort(runs, std::greater{}, [](const Run& run) {
    const Container& container = run.container;
    return std::tuple(container.ended_ms.value_or(INT64_MAX), container.identity.started_ms,
                      std::string_view(container.identity.container_id));
  });
  return runs;
}

constexpr std::array kMemoryParts{Metric::kMemoryAnon, Metric::kMemoryFile, Metric::kMemoryShmem,
                                  Metric::kMemoryKernel, Metric::kMemoryKernelReclaimable};

HistoryRequest WithMemoryParts(std::vector<Metric> metrics, int64_t step_ms = 0) {
  metrics.insert(metrics.end(), kMemoryParts.begin(), kMemoryParts.end());
  return {std::move(metrics), step_ms};
}

std::vector<MemoryPoint> MemoryOf(const History& history, bool was_oom_killed) {
  using enum Metric;
  constexpr double kSmallestProcessBytes = 16 * kKiB;
  std::vector<MemoryPoint> points;
  size_t points_with_processes = 0;
  if (history.runs.empty()) return points;
  for (const HistoryPoint& point : history.runs.front().points) {
    const auto bytes_of = [&](Metric metric) {
      const std::optional<double> bytes = history.MeanOf(point, metric);
      // The kernel drops its caches before it kills, so a kill shows that there were none to drop.
      return !bytes && metric == kMemoryKernelReclaimable && was_oom_killed ? 0 : bytes;
    };
    const std::optional<double> bytes = UnreclaimableBytes(bytes_of);
    if (!bytes) continue;
    const double kernel_bytes = bytes_of(kMemoryKernel).value_or(0);
    points.push_back({point.unix_ms, *bytes, bytes_of(kMemoryAnon).value_or(0),
                      bytes_of(kMemoryShmem).value_or(0),
                      kernel_bytes - bytes_of(kMemoryKernelReclaimable).value_or(kernel_bytes)});
    if (bytes_of(kMemoryAnon).value_or(*bytes) + points.back().shmem_bytes >= kSmallestProcessBytes)
      points_with_processes = points.size();
  }
  // A cgroup can outlast its last process. Its samples from then on say nothing of the workload.
  if (points_with_processes > 0) points.resize(points_with_processes);
  return points;
}

Paging LastPagingOf(const History& history, std::optional<double> limit_bytes) {
  using enum Metric;
  constexpr double kPageBytes = 4096;
  Paging paging;
  std::optional<double> stalled_s;
  for (const HistoryPoint& point : std::views::reverse(history.runs.front().points)) {
    const double covered_s = ToSeconds(point.covered_ms);
    const auto sum_of = [&](Metric metric) {
      return history.MeanOf(point, metric).value_or(0) * covered_s;
    };
    paging.refault_bytes += sum_of(kRefaults) * kPageBytes;
    paging.major_faults += sum_of(kMajorFaults);
    paging.cache_bytes =
        std::max(paging.cache_bytes, (sum_of(kMemoryFile) - sum_of(kMemoryShmem)) / covered_s);
    paging.is_at_limit =
        paging.is_at_limit || RatioIfKnown(history.MeanOf(point, kMemoryUsage), limit_bytes) >= 0.9;
    AddIfKnown(stalled_s, ScaledIfKnown(history.MeanOf(point, kMemoryPressure), covered_s));
    paging.duration_ms += point.covered_ms;
    if (paging.duration_ms >= kMinuteMs) break;
  }
  paging.pressure_ratio = RatioIfKnown(stalled_s, ToSeconds(paging.duration_ms));
  return paging;
}

Symptoms SymptomsOf(Fleet& fleet, const PostMortem& report, const ContainerStatus& status,
                    const Selection& itself) {
  const Window& window = report.plan.window;
  const Summary& summary = status.usage.summary;
  const std::optional<double> forks_refused = summary.Total(Metric::kForksRefused);
  Symptoms symptoms{.limit_bytes = status.limits.memory_bytes.in_effect,
                    .was_oom_killed = summary.Total(Metric::kOomKills) > 0 ||
                                      (report.ended() && report.container.ending.oom_killed),
                    .ended_abnormally = report.abnormal,
                    .met_task_limit = forks_refused ? forks_refused > 0
                                                    : RatioIfKnown(summary.Max(Metric::kPids),
                                                                   status.limits.pids) >= 1};
  if (report.history.runs.empty()) return symptoms;
  symptoms.paging = LastPagingOf(report.history, symptoms.limit_bytes);

  std::vector<MemoryPoint> lifelong;
  const int64_t life_ms = report.container.LifeUpTo(window.to_ms).length_ms();
  // A slow leak is flat over a few minutes.
  if (life_ms > window.length_ms()) {
    const int64_t step_ms =
        life_ms > kHourMs ? SpanMs(life_ms > kDayMs ? Tier::kHour : Tier::kFiveMinutes) : kMinuteMs;
    lifelong =
        MemoryOf(QueryHistory(fleet, {window.to_ms - std::min(life_ms, 7 * kDayMs), window.to_ms},
                              itself, WithMemoryParts({Metric::kMemory}, step_ms)),
                 symptoms.was_oom_killed);
  }
  const bool hit_its_limit = std::ranges::any_of(report.events, [&](const RecordedEvent& event) {
    return event.kind == "oom_kill" && event.container && event.unix_ms > window.from_ms &&
           event.container->identity.container_id == report.container.identity.container_id &&
           event.detail_json.find(R"("limit":"own")") != std::string::npos;
  });
  const std::optional<double> maybe_tmpfs_bytes =
      summary.Max(Metric::kMemoryShmem) ? std::nullopt : summary.Max(Metric::kMemory);
  symptoms.shape = ShapeOf(
      {MemoryOf(report.history, symptoms.was_oom_killed), lifelong, life_ms <= window.length_ms(),
       hit_its_limit ? symptoms.limit_bytes : std::nullopt, maybe_tmpfs_bytes});
  return symptoms;
}

void AddProcesses(Fleet& fleet, const Run& run, PostMortem& report) {
  const MemoryShape& shape = report.symptoms.shape;
  const int64_t top_ms = shape.is_rise() ? std::min(shape.to.unix_ms, report.plan.window.to_ms)
                                         : report.plan.window.to_ms;
  report.processes = FindProcessList(fleet, run, {kAllTime.from_ms, top_ms}, Pick::kLast);
  if (!shape.is_rise() || !report.processes) return;
  std::optional<StoredProcessList> earlier =
      FindProcessList(fleet, run, {kAllTime.from_ms, shape.from.unix_ms}, Pick::kLast);
  if (!earlier) earlier = FindProcessList(fleet, run, {shape.from.unix_ms, top_ms}, Pick::kFirst);
  const std::optional<ProcessGrowth> grower =
      earlier ? ProcessThatGrew(*earlier, *report.processes) : std::nullopt;
  if (!grower) return;
  // A process is named only if it explains half of the rise, or of the part that the lists saw.
  const Window rise{shape.from.unix_ms, shape.to.unix_ms};
  const double seen_bytes =
      (shape.to.bytes - shape.from.bytes) * ShareOfWindow(rise, {grower->between});
  if (seen_bytes > 0 && 2 * grower->growth_bytes() >= seen_bytes) report.grower = grower;
}

std::vector<Neighbour> GrowingNeighbours(Fleet& fleet, const PostMortem& report) {
  const Identity& subject = report.container.identity;
  const Window during{std::max(report.plan.window.from_ms, subject.started_ms.value_or(0) - 1),
                      report.plan.window.to_ms};
  const History all =
      QueryHistory(fleet, during, {.filters = {{"node", report.container.node}}},
                   {{Metric::kMemory}, std::max<int64_t>(1, during.length_ms() / 20)});
  std::vector<Neighbour> neighbours;
  for (const RunHistory& run : all.runs) {
    const Identity& identity = run.container.identity;
    const std::optional<double> last_bytes = run.points.back().readings.front().max;
    if (identity.name == subject.name || identity.container_id == subject.parent_id ||
        identity.is_pause() || !last_bytes ||
        run.container.ended_ms.value_or(INT64_MAX) < during.to_ms) {
      continue;
    }
    const double to_bytes = last_bytes.value_or(0);
    const double first_bytes =
        identity.started_ms > std::max(during.from_ms, subject.started_ms.value_or(0))
            ? 0
            : run.points.front().readings.front().min.value_or(to_bytes);
    if (to_bytes - first_bytes >= std::max<double>(kMiB, first_bytes / 10)) {
      neighbours.push_back({run.container, first_bytes, to_bytes});
    }
  }
  std::ranges::sort(neighbours, {},
                    [](const Neighbour& each) { return each.from_bytes - each.to_bytes; });
  neighbours.resize(std::min(neighbours.size(), kMostNeighbours));
  return neighbours;
}

std::vector<RecordedEvent> EventsBefore(Fleet& fleet, const PostMortem& report) {
  const Window& window = report.plan.window;
  const Identity& subject = report.container.identity;
  // What ended it is noticed a tick after its last sample, or reported by its runtime later still.
  const int64_t noticed_ms =
      report.ended() ? std::max(window.to_ms, report.container.ending.exited_ms.value_or(0)) +
                           report.plan.resolution_ms + kMinuteMs
                     : window.to_ms;
  std::vector<RecordedEvent> events =
      QueryEvents(fleet, {std::min(window.from_ms, window.to_ms - kHourMs), noticed_ms},
                  {.filters = {{"node", report.container.node}}}, {});
  std::erase_if(events, [&](const RecordedEvent& event) {
    if (event.kind == "start" || event.kind == "exit") return true;
    if (event.container && event.container->identity.container_id == subject.container_id)
      return false;
    const bool related = !event.container || event.container->identity.name == subject.name;
    return event.unix_ms > window.to_ms || !(related || event.kind == "oom_kill");
  });
  return events;
}

}  // namespace

PostMortem QueryPostMortem(Fleet& fleet, const Window& window, const Selection& selection) {
  std::deque<Run> runs = RunsUpTo(fleet, selection, window.to_ms);
  if (runs.empty()) throw Error(ExplainAbsence(fleet, selection));
  const auto abnormal = std::ranges::find_if(runs, [&](const Run& run) {
    return run.StateAt(window.to_ms) == RunState::kExited && run.container.ending.is_abnormal();
  });
  const Run& chosen = abnormal == runs.end() ? runs.front() : *abnormal;
  PostMortem report{.container = chosen.container,
                    .state = chosen.StateAt(window.to_ms),
                    .abnormal = abnormal != runs.end()};
  // A run whose node stopped is shown as it was last seen.
  const int64_t to_ms = std::min(window.to_ms, chosen.KnownUntilMs());
  for (Run& run : runs) {
    if (&run != &chosen) report.other_runs.push_back(std::move(run.container));
  }

  const Selection itself{.filters = {{"node", report.container.node}},
                         .container_ids = {report.container.identity.container_id}};
  Status status = QueryStatus(fleet, {to_ms - window.length_ms(), to_ms}, itself);
  report.plan = status.plan;
  report.plan.window.to_ms = to_ms;
  report.events = EventsBefore(fleet, report);
  if (status.containers.empty()) return report;
  report.never_sampled = status.containers.front().usage.summary.samples == 0;
  if (report.never_sampled) return report;
  report.status.emplace(std::move(status.containers.front())).state = report.state;
  using enum Metric;
  report.history = QueryHistory(
      fleet, report.plan.window, itself,
      WithMemoryParts({kMemory, kCpu, kMemoryUsage, kRefaults, kMajorFaults, kMemoryPressure}));
  report.symptoms = SymptomsOf(fleet, report, *report.status, itself);
  report.verdict = VerdictOn(report.symptoms);
  AddProcesses(fleet, chosen, report);
  report.neighbours = GrowingNeighbours(fleet, report);
  return report;
}

}  // namespace headroom
