#include "queries/post_mortem.h"

#include <algorithm>
#include <map>

#include "queries/portion.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr size_t kMostNeighbours = 5;

std::vector<Container> RunsUpTo(Fleet& fleet, const Selection& selection, int64_t to_ms) {
  const std::vector<Members> selected = Select(fleet, selection);
  std::map<std::string, Container> by_id;
  for (const Portion& portion : Apportion(fleet, Subject::kContainer, {{0, to_ms}}, selected)) {
    for (const int64_t row : portion.members().value_or(std::vector<int64_t>())) {
      const Container run = portion.ContainerAt(row);
      if (run.identity.started_ms <= to_ms) by_id[run.identity.container_id] = run;
    }
  }
  std::vector<Container> runs;
  runs.reserve(by_id.size());
  for (auto& [container_id, run] : by_id) runs.push_back(std::move(run));
  std::ranges::sort(runs, std::greater{}, [&](const Container& run) {
    return std::pair(run.ended_ms.value_or(INT64_MAX), run.identity.started_ms);
  });
  return runs;
}

std::vector<MemoryPoint> MemoryOf(const RunHistory& run) {
  std::vector<MemoryPoint> points;
  for (const HistoryPoint& point : run.points) {
    if (const std::optional<double> bytes = point.readings.front().mean) {
      points.push_back({point.unix_ms, *bytes});
    }
  }
  return points;
}

MemoryShape ShapeOfRun(Fleet& fleet, const PostMortem& report, const Selection& itself) {
  if (report.history.runs.empty() || !report.status) return {};
  const int64_t to_ms = report.plan.window.to_ms;
  std::vector<MemoryPoint> lifelong;
  // A slow leak is flat over a few minutes.
  if (const int64_t life_ms = report.container.LifeUpTo(to_ms).length_ms(); life_ms > kHourMs) {
    const History longer =
        QueryHistory(fleet, {to_ms - std::min(life_ms, 7 * kDayMs), to_ms}, itself,
                     {{Metric::kMemory}, life_ms > kDayMs ? kHourMs : SpanMs(Tier::kFiveMinutes)});
    if (!longer.runs.empty()) lifelong = MemoryOf(longer.runs.front());
  }
  const bool hit_its_limit = std::ranges::any_of(report.events, [&](const RecordedEvent& event) {
    return event.kind == "oom_kill" && event.container &&
           event.unix_ms > report.plan.window.from_ms &&
           event.container->identity.container_id == report.container.identity.container_id &&
           event.detail_json.find(R"("limit":"own")") != std::string::npos;
  });
  return ShapeOf(MemoryOf(report.history.runs.front()), lifelong,
                 hit_its_limit ? report.status->limits.memory_bytes.in_effect : std::nullopt);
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
        !last_bytes || run.container.ended_ms.value_or(INT64_MAX) < during.to_ms) {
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
      window.to_ms + (report.ended ? report.plan.resolution_ms + kMinuteMs : 0);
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
  std::vector<Container> runs = RunsUpTo(fleet, selection, window.to_ms);
  if (runs.empty()) throw Error(ExplainAbsence(fleet, selection));
  const auto has_ended = [&](const Container& run) {
    return run.ended_ms && *run.ended_ms <= window.to_ms;
  };
  const auto abnormal = std::ranges::find_if(runs, [&](const Container& run) {
    return has_ended(run) && (run.ending.oom_killed || run.ending.exit_code.value_or(0) != 0);
  });
  const auto chosen = abnormal == runs.end() ? runs.begin() : abnormal;
  PostMortem report{
      .container = *chosen, .ended = has_ended(*chosen), .abnormal = abnormal != runs.end()};
  runs.erase(chosen);
  report.other_runs = std::move(runs);

  const int64_t to_ms = report.container.LifeUpTo(window.to_ms).to_ms;
  const Selection itself{.names = {report.container.identity.container_id}};
  Status status = QueryStatus(fleet, {to_ms - window.length_ms(), to_ms}, itself);
  report.plan = status.plan;
  report.plan.window.to_ms = to_ms;
  if (status.containers.empty()) return report;
  report.status = std::move(status.containers.front());
  using enum Metric;
  report.history =
      QueryHistory(fleet, report.plan.window, itself, {{kMemory, kCpu, kMemoryAnon, kMemoryFile}});
  report.events = EventsBefore(fleet, report);
  report.shape = ShapeOfRun(fleet, report, itself);
  report.neighbours = GrowingNeighbours(fleet, report);
  return report;
}

}  // namespace headroom
