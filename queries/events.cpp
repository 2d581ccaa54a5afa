#include "queries/events.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace headroom {

std::vector<RecordedEvent> QueryEvents(Fleet& fleet, const Window& window,
                                       const Selection& selection,
                                       const std::vector<std::string>& kinds) {
  const std::vector<Members> selected = Select(fleet, selection);
  const bool about_nodes =
      selection.names.empty() && std::ranges::all_of(selection.filters, [](const auto& filter) {
        return filter.first == "node" || filter.first == "partition";
      });
  std::vector<RecordedEvent> events;
  std::map<std::tuple<int64_t, std::string, std::string>, size_t> first_file_with;
  for (size_t index = 0; index < selected.size(); ++index) {
    Connection& db = fleet.recordings[index].db;
    const Members& members = selected[index];
    std::map<int64_t, std::shared_ptr<const Container>> containers;
    for (Cursor rows = db.Query(
             "SELECT e.unix_ms, e.kind, n.name, e.container, e.detail, (SELECT partition FROM"
             " _node_spell WHERE node = n.id ORDER BY spell DESC) FROM _event e CROSS JOIN _node n"
             " ON n.id = e.node WHERE e.unix_ms > ? AND e.unix_ms <= ? ORDER BY e.unix_ms, e.id",
             window.from_ms, window.to_ms);
         rows.Next();) {
      RecordedEvent event{rows.Int(0), rows.Text(1), rows.Text(2), nullptr, rows.Text(4)};
      if (!kinds.empty() && std::ranges::find(kinds, event.kind) == kinds.end()) continue;
      if (const std::optional<int64_t> row = rows.MaybeInt(3)) {
        if (members && !std::ranges::binary_search(*members, *row)) continue;
        std::shared_ptr<const Container>& container = containers[*row];
        if (!container) container = std::make_shared<const Container>(ReadContainer(db, *row));
        event.container = container;
      } else if (!about_nodes || !selection.AdmitsNode(event.node, rows.Text(5))) {
        continue;
      }
      // A copy of a file repeats its events.
      const std::string& owner =
          event.container ? event.container->identity.container_id : event.node;
      if (first_file_with.try_emplace({event.unix_ms, event.kind, owner}, index).first->second ==
          index) {
        events.push_back(std::move(event));
      }
    }
  }
  std::ranges::stable_sort(events, {}, &RecordedEvent::unix_ms);
  return events;
}

}  // namespace headroom
