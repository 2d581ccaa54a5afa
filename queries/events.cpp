#include "queries/events.h"

#include <algorithm>
#include <ranges>

#include "queries/read/scan.h"

namespace headroom {

std::vector<RecordedEvent> QueryEvents(Fleet& fleet, const Window& window,
                                       const Selection& selection,
                                       const std::vector<std::string>& kinds) {
  Selection narrowed = selection;
  narrowed.event_kinds = kinds;
  const auto runs = std::make_shared<const std::deque<Run>>(
      CatalogueRuns(fleet, {window}, narrowed, RunsWanted::kWithEvents));
  const auto is_wanted = [&](const StoredNode& node) {
    return selection.CoversNodes() && selection.AdmitsNode(node.name, node.partition());
  };
  std::vector<RecordedEvent> events;
  const EventScan::Visitor add = [&](StoredEvent& event, std::optional<size_t> run) {
    if (!run && !is_wanted(*event.node)) return;
    events.push_back(
        {event.unix_ms, std::move(event.kind), event.node->name,
         run ? std::shared_ptr<const Container>(runs, &(*runs)[*run].container) : nullptr,
         std::move(event.detail_json)});
  };
  EventScan scan(window, *runs, kinds);
  fleet.ReadEach([&](size_t file, FileReader& reader) {
    if (scan.HasRunsIn(file) ||
        std::ranges::any_of(reader.Nodes() | std::views::values, is_wanted)) {
      scan.ReadFile(file, reader, add);
    }
  });
  std::ranges::stable_sort(events, {}, &RecordedEvent::unix_ms);
  return events;
}

bool IsRoutine(const RecordedEvent& event) {
  return event.kind == "start" ||
         (event.kind == "exit" && !(event.container && event.container->ending.is_abnormal()));
}

bool IsFatalKill(const RecordedEvent& event) {
  if (event.kind != "oom_kill" || !event.container) return false;
  const Container& run = *event.container;
  return run.ending.oom_killed &&
         event.unix_ms >=
             std::min(run.ended_ms.value_or(INT64_MAX), run.ending.exited_ms.value_or(INT64_MAX));
}

}  // namespace headroom
