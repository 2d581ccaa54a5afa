#include "recorder/ingest/prometheus/earlier_imports.h"

#include <fmt/core.h>

#include <map>

#include "schema/db/open.h"

namespace headroom {

std::optional<Window> SummarizedWindow(const std::filesystem::path& database,
                                       const std::string& source_id) {
  if (SizesOf(database).file_bytes == 0) return std::nullopt;
  Connection db = OpenForReading(database);
  Cursor row = db.Query("SELECT from_ms, to_ms FROM _summarized WHERE source = ?", source_id);
  return row.Next() ? std::optional(Window{row.Int(0), row.Int(1)}) : std::nullopt;
}

void NoteSummarized(Connection& db, const std::string& source_id, const Window& window) {
  // After a hole, only the later part is remembered.
  db.Run(
      "INSERT INTO _summarized VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET"
      " from_ms = iif(?2 > to_ms, ?2, min(from_ms, ?2)), to_ms = max(to_ms, ?3)"
      " WHERE ?3 >= from_ms",
      source_id, window.from_ms, window.to_ms);
}

void AddEarlierImports(const std::filesystem::path& database, StageRules& rules) {
  if (SizesOf(database).file_bytes == 0) return;
  Connection db = OpenForReading(database);
  for (Cursor row =
           db.Query("SELECT DISTINCT n.name, labels ->> 'cluster' AS cluster FROM _container"
                    " CROSS JOIN _node n ON n.id = node WHERE cluster IS NOT NULL");
       row.Next();) {
    rules.clusters_of_held_nodes.try_emplace(row.Text(0), row.Text(1));
  }
  const auto key_of = [](std::string_view name, std::string_view node, std::string_view cgroup) {
    return fmt::format("{}\n{}\n{}", name, node, cgroup);
  };
  // The ids of each container's runs, by their first sample. A pod's cgroup has only one run, but
  // in files of format 1 its id was made without its cluster.
  std::map<std::string, std::map<int64_t, std::string>> runs;
  for (Cursor row = db.Query(
           "SELECT c.name, n.name, cgroup, first_ms, container_id FROM _container c"
           " CROSS JOIN _node n ON n.id = node CROSS JOIN _container_total t ON t.id = c.id WHERE"
           " samples > 0 AND (cgroup IS NULL OR labels ->> 'pod' IS NULL OR labels ->> 'cluster' "
           "IS NULL)");
       row.Next();) {
    runs[key_of(row.Bytes(0), row.Bytes(1), row.Bytes(2))][row.Int(3)] = row.Text(4);
  }
  rules.find_run = [key_of, runs = std::move(runs)](const Identity& identity,
                                                    const std::string& node,
                                                    int64_t unix_ms) -> std::string {
    const auto found = runs.find(key_of(identity.name, node, identity.cgroup));
    if (found == runs.end()) return "";
    // A row's time is rounded up to a whole second.
    const auto later = found->second.upper_bound(unix_ms + kSecondMs);
    return later == found->second.begin() ? later->second : std::prev(later)->second;
  };
}

}  // namespace headroom
