#include "queries/containers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "schema/db/json_columns.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kShortestIdPrefix = 3;

bool Matches(const std::string& pattern, const std::string& text) {
  return pattern == text || MatchesGlob(pattern, text);
}

template <typename ValueOf>
bool PassesAll(const std::vector<std::pair<std::string, std::string>>& filters,
               const ValueOf& value_of) {
  std::map<std::string, bool> passed;
  for (const auto& [key, pattern] : filters) {
    const std::optional<std::string> value = value_of(key);
    // A parent queue includes its children.
    passed[key] |=
        !value || Matches(pattern, *value) || (key == "queue" && value->starts_with(pattern + "."));
  }
  return std::ranges::all_of(passed, [](const auto& entry) { return entry.second; });
}

struct NameMatches {
  // By recording.
  std::vector<std::set<int64_t>> by_name;
  std::vector<std::set<int64_t>> otherwise;
};

bool AnyRow(const std::vector<std::set<int64_t>>& rows) {
  return !std::ranges::all_of(rows, &std::set<int64_t>::empty);
}

[[noreturn]] void RejectUnknownName(Fleet& fleet, const std::string& name) {
  std::vector<std::string> known;
  for (Recording& recording : fleet.recordings) {
    for (Cursor rows = recording.db.Query("SELECT DISTINCT name FROM _container"); rows.Next();) {
      known.push_back(rows.Text(0));
    }
  }
  RejectUnknown("container", name, known, "`headroom status` lists those of a window");
}

std::vector<std::set<int64_t>> RowsNamed(Fleet& fleet, const std::string& name) {
  NameMatches matches;
  for (Recording& recording : fleet.recordings) {
    std::set<int64_t>& by_name = matches.by_name.emplace_back();
    std::set<int64_t>& otherwise = matches.otherwise.emplace_back();
    for (Cursor row = recording.db.Query(
             "SELECT id, name, workload, container_id, runtime_id FROM _container");
         row.Next();) {
      if (Matches(name, row.Text(1))) {
        by_name.insert(row.Int(0));
      } else if (row.Bytes(2) == name ||
                 (name.size() >= kShortestIdPrefix &&
                  (row.Bytes(3).starts_with(name) || row.Bytes(4).starts_with(name)))) {
        otherwise.insert(row.Int(0));
      }
    }
  }
  if (AnyRow(matches.by_name)) return matches.by_name;
  if (!AnyRow(matches.otherwise)) RejectUnknownName(fleet, name);
  return matches.otherwise;
}

}  // namespace

std::string Container::ValueOf(const std::string& key) const {
  if (key == "node") return node;
  if (key == "partition") return partition;
  if (key == "runtime") return identity.runtime;
  if (key == "workload") return identity.workload;
  if (const auto label = identity.labels.find(key); label != identity.labels.end()) {
    return label->second;
  }
  if (key == "name") return identity.name;
  return key == "image" ? identity.image : "";
}

Window Container::LifeUpTo(int64_t to_ms) const {
  return {identity.started_ms.value_or(to_ms), std::min(to_ms, ended_ms.value_or(to_ms))};
}

Container ReadContainer(Connection& db, int64_t row) {
  Cursor c = db.Query(
      "SELECT c.container_id, c.parent_id, c.name, c.workload, c.runtime, c.runtime_id, c.cgroup,"
      " c.image, c.memory_basis, c.labels, c.pid, c.started_ms, n.name, coalesce(c.labels ->> "
      "'partition',"
      " (SELECT partition FROM _node_spell WHERE node = n.id ORDER BY spell DESC)), c.ended_ms,"
      " c.exit_code, c.oom_killed FROM _container c CROSS JOIN _node n ON n.id = c.node WHERE c.id "
      "= ?",
      row);
  if (!c.Next()) return {};
  return {.identity = {c.Text(0), c.Text(1), c.Text(2), c.Text(3), c.Text(4), c.Text(5), c.Text(6),
                       c.Text(7), c.Text(8), LabelsFromJson(c.Bytes(9)), c.MaybeInt(10), c.Int(11)},
          .node = c.Text(12),
          .partition = c.Text(13),
          .ended_ms = c.MaybeInt(14),
          .ending = {c.MaybeInt(15), c.Int(16) != 0}};
}

bool Selection::PassesFilters(const Container& container) const {
  return PassesAll(filters, [&](const std::string& key) { return container.ValueOf(key); });
}

bool Selection::AdmitsNode(const std::string& node, const std::string& partition) const {
  return PassesAll(filters, [&](const std::string& key) -> std::optional<std::string> {
    if (key == "node") return node;
    return key == "partition" ? std::optional(partition) : std::nullopt;
  });
}

std::vector<Members> Select(Fleet& fleet, const Selection& selection) {
  std::vector<Members> selected(fleet.recordings.size());
  if (selection.names.empty() && selection.filters.empty()) return selected;
  std::vector<std::set<int64_t>> candidates(fleet.recordings.size());
  for (const std::string& name : selection.names) {
    std::vector<std::set<int64_t>> named = RowsNamed(fleet, name);
    for (size_t index = 0; index < named.size(); ++index) candidates[index].merge(named[index]);
  }
  for (size_t index = 0; index < selected.size(); ++index) {
    Connection& db = fleet.recordings[index].db;
    for (Cursor rows = db.Query("SELECT id FROM _container");
         selection.names.empty() && rows.Next();) {
      candidates[index].insert(rows.Int(0));
    }
    std::ranges::copy_if(
        candidates[index], std::back_inserter(selected[index].emplace()), [&](int64_t row) {
          return selection.filters.empty() || selection.PassesFilters(ReadContainer(db, row));
        });
  }
  return selected;
}

void RejectUnknown(std::string_view kind, const std::string& name,
                   const std::vector<std::string>& known, std::string_view listing) {
  const std::vector<std::string> nearest = NearestWords(name, known);
  throw NotFound(
      fmt::format("no {} matches '{}': {}", kind, name,
                  nearest.empty() ? listing : "did you mean " + Join(nearest, ", ") + "?"));
}

std::string ExplainAbsence(Fleet& fleet, const Selection& selection) {
  const std::vector<Members> selected = Select(fleet, selection);
  std::optional<int64_t> latest_ms;
  for (size_t index = 0; index < selected.size(); ++index) {
    Recording& recording = fleet.recordings[index];
    const Members& members = selected[index];
    for (Cursor rows = recording.db.Query("SELECT id, coalesce(ended_ms, ?) FROM _container",
                                          recording.newest_ms);
         rows.Next();) {
      if (members && !std::ranges::binary_search(*members, rows.Int(0))) continue;
      latest_ms = std::max(latest_ms.value_or(INT64_MIN), rows.Int(1));
    }
  }
  if (latest_ms) {
    return fmt::format("no samples in this window; for the latest, try --at {}",
                       FormatUtc(*latest_ms));
  }
  if (!selection.filters.empty()) return "no container passes every --filter";
  return "no container has been recorded: `headroom check` says what is found here, "
         "`record --cgroup GLOB` adds cgroups, and `headroom node` shows the machine";
}

}  // namespace headroom
