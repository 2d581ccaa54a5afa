#include "queries/events.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "queries/portion.h"

namespace headroom {
namespace {

struct EventInFile {
  RecordedEvent event;
  const Portion* portion = nullptr;
};

bool IsToldElsewhere(const RecordedEvent& event, const Portion& portion, int64_t row) {
  if (!portion.Shares(row)) return false;
  // An import may have ended what a later one goes on with.
  if (event.kind == "exit") return event.unix_ms < event.container->ended_ms.value_or(INT64_MAX);
  return event.kind != "start" && portion.RepeatsEvent(row, event.unix_ms);
}

void ReadEvents(const Portion& portion, const Selection& selection,
                const std::vector<std::string>& kinds, std::vector<EventInFile>& found) {
  const bool about_nodes =
      selection.names.empty() && std::ranges::all_of(selection.filters, [](const auto& filter) {
        return filter.first == "node" || filter.first == "partition";
      });
  const Members& members = portion.members();
  std::map<int64_t, std::shared_ptr<const Container>> containers;
  for (Cursor rows = portion.recording().db.Query(
           "SELECT e.unix_ms, e.kind, n.name, e.container, e.detail, (SELECT partition FROM"
           " _node_spell WHERE node = n.id ORDER BY spell DESC) FROM _event e CROSS JOIN _node n"
           " ON n.id = e.node WHERE e.unix_ms > ? AND e.unix_ms <= ? ORDER BY e.unix_ms, e.id",
           portion.plan().window.from_ms, portion.plan().window.to_ms);
       rows.Next();) {
    RecordedEvent event{rows.Int(0), rows.Text(1), rows.Text(2), nullptr, rows.Text(4)};
    if (!kinds.empty() && std::ranges::find(kinds, event.kind) == kinds.end()) continue;
    if (const std::optional<int64_t> row = rows.MaybeInt(3)) {
      if (members && !std::ranges::binary_search(*members, *row)) continue;
      std::shared_ptr<const Container>& container = containers[*row];
      if (!container) container = std::make_shared<const Container>(portion.ContainerAt(*row));
      event.container = container;
      if (IsToldElsewhere(event, portion, *row)) continue;
    } else if (!about_nodes || !selection.AdmitsNode(event.node, rows.Text(5))) {
      continue;
    }
    found.push_back({std::move(event), &portion});
  }
}

}  // namespace

std::vector<RecordedEvent> QueryEvents(Fleet& fleet, const Window& window,
                                       const Selection& selection,
                                       const std::vector<std::string>& kinds) {
  const std::vector<Portion> portions =
      Apportion(fleet, Subject::kContainer, {window}, Select(fleet, selection));
  std::vector<EventInFile> found;
  for (const Portion& portion : portions) ReadEvents(portion, selection, kinds, found);
  std::ranges::stable_sort(found, {}, [](const EventInFile& each) { return each.event.unix_ms; });
  std::vector<RecordedEvent> events;
  std::map<std::tuple<int64_t, std::string, std::string>, const Portion*> first_with;
  for (auto& [event, portion] : found) {
    // A copy repeats its file's events, and each file has its own time for a run's start and exit.
    const int64_t unix_ms = event.kind == "start" || event.kind == "exit" ? 0 : event.unix_ms;
    const std::string& owner =
        event.container ? event.container->identity.container_id : event.node;
    if (first_with.try_emplace({unix_ms, event.kind, owner}, portion).first->second == portion) {
      events.push_back(std::move(event));
    }
  }
  return events;
}

}  // namespace headroom
