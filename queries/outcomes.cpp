#include "queries/outcomes.h"

#include <algorithm>

namespace headroom {

std::map<std::string, Outcomes> QueryOutcomes(Fleet& fleet) {
  std::map<std::string, Outcomes> by_node;
  for (Recording& recording : fleet.recordings) {
    for (Cursor row = recording.db.Query(
             "SELECT n.name, count(*), total(NOT killed AND exit_code = 0),"
             " total(NOT killed AND exit_code > 0), total(killed) FROM"
             " (SELECT node, exit_code, oom_killed OR exit_code < 0 OR exit_code IN (137, 143) AS"
             "  killed FROM _container c WHERE runtime IS NOT 'systemd' OR EXISTS (SELECT 1 FROM"
             "  _container_spell WHERE container = c.id AND allocation_basis != 'none'))"
             " JOIN _node n ON n.id = node GROUP BY 1");
         row.Next();) {
      Outcomes& known = by_node[row.Text(0)];
      if (row.Int(1) > known.launched) known = {row.Int(1), row.Int(2), row.Int(3), row.Int(4)};
    }
  }
  return by_node;
}

int64_t EarliestStartMs(Fleet& fleet, int64_t alive_ms) {
  int64_t earliest_ms = alive_ms;
  for (Recording& recording : fleet.recordings) {
    const std::optional<int64_t> started_ms = recording.db.Int(
        "SELECT min(started_ms) FROM _container WHERE ended_ms IS NULL OR ended_ms >= ?", alive_ms);
    earliest_ms = std::min(earliest_ms, started_ms.value_or(alive_ms));
  }
  return earliest_ms;
}

}  // namespace headroom
