#include "recorder/ingest/merge_members.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/run_writer.h"
#include "recorder/store/rollup_writer.h"
#include "schema/db/layout.h"
#include "schema/db/spells.h"

namespace headroom {
namespace {

constexpr Window kAllTime{INT64_MIN, INT64_MAX};

std::vector<Window> SampledSpans(Connection& db, int64_t node, const Window& life) {
  std::vector<Window> spans;
  for (Cursor rows = db.Query("SELECT max(from_ms, ?2), min(to_ms, ?3) FROM _node_coverage"
                              " WHERE node = ?1 AND to_ms > ?2 AND from_ms < ?3 ORDER BY to_ms",
                              node, life.from_ms, life.to_ms);
       rows.Next();) {
    spans.push_back({rows.Int(0), rows.Int(1)});
  }
  return spans;
}

std::vector<Window> SpansOfContainer(Connection& db, int64_t container) {
  Cursor life = db.Query(
      "SELECT c.node, t.first_ms - 1, t.last_ms FROM _container c"
      " CROSS JOIN _container_total t ON t.id = c.id WHERE c.id = ?",
      container);
  return life.Next() ? SampledSpans(db, life.Int(0), {life.Int(1), life.Int(2)})
                     : std::vector<Window>();
}

// A node of an imported trace is covered, yet has no samples of its own.
std::vector<Window> SpansOfNode(Connection& db, int64_t node) {
  const bool sampled =
      db.Int("SELECT 1 FROM _node_rollup_1d WHERE id & ? = ?", kLastMember, node).has_value();
  return sampled ? SampledSpans(db, node, kAllTime) : std::vector<Window>();
}

void SplitSpans(const std::vector<Window>& offered, const std::vector<Window>& held,
                MergedMember& member) {
  for (Window span : offered) {
    for (auto have = std::ranges::upper_bound(held, span.from_ms, {}, &Window::to_ms);
         have != held.end() && have->from_ms < span.to_ms; ++have) {
      if (span.from_ms < have->from_ms) member.fresh.push_back({span.from_ms, have->from_ms});
      member.held.push_back(
          {std::max(span.from_ms, have->from_ms), std::min(span.to_ms, have->to_ms)});
      span.from_ms = have->to_ms;
    }
    if (span.from_ms < span.to_ms) member.fresh.push_back(span);
  }
}

// Spells that start together are the same. The highest number must remain the latest spell, so
// one that comes before it gets a number below all others.
void MergeSpells(Connection& source, Connection& db, Subject subject, int64_t source_row,
                 MergedMember& member) {
  const std::string list_sql = fmt::format(
      "SELECT spell, from_ms FROM _{0}_spell WHERE {0} = ? ORDER BY spell", SubjectName(subject));
  std::multimap<int64_t, int64_t> by_start;
  int64_t lowest = 0;
  int64_t highest = -1;
  int64_t latest_ms = INT64_MIN;
  for (Cursor rows = db.Query(list_sql, member.row); rows.Next();) {
    by_start.emplace(rows.Int(1), rows.Int(0));
    lowest = std::min(lowest, rows.Int(0));
    highest = rows.Int(0);
    latest_ms = rows.Int(1);
  }
  std::vector<std::pair<int64_t, int64_t>> offered;
  for (Cursor rows = source.Query(list_sql, source_row); rows.Next();) {
    offered.emplace_back(rows.Int(0), rows.Int(1));
  }
  lowest -= std::ssize(offered);
  for (const auto& [spell, from_ms] : offered) {
    if (const auto same = by_start.lower_bound(from_ms);
        same != by_start.end() && same->first == from_ms) {
      member.spells[spell] = same->second;
      by_start.erase(same);
      continue;
    }
    const int64_t number = member.spells[spell] = from_ms >= latest_ms ? ++highest : lowest++;
    if (subject == Subject::kNode) {
      InsertCapacity(db, member.row, number, from_ms, ReadCapacity(source, source_row, spell));
    } else {
      InsertLimits(db, member.row, number, from_ms, ReadLimits(source, source_row, spell));
    }
  }
}

// Two files of one run may each have left a spell open, and no instant may count twice.
void CloseMergedSpells(Connection& source, Connection& db, int64_t source_row,
                       const MergedMember& member) {
  for (Cursor ends = source.Query(
           "SELECT spell, to_ms FROM _container_spell WHERE container = ? AND +to_ms IS NOT NULL",
           source_row);
       ends.Next();) {
    db.Run(
        "UPDATE _container_spell SET to_ms = max(coalesce(to_ms, ?1), ?1)"
        " WHERE container = ?2 AND spell = ?3",
        ends.Int(1), member.row, member.SpellFor(ends.Int(0)));
  }
  if (member.is_new) return;
  db.Run(
      "UPDATE _container_spell SET to_ms = o.next_ms FROM (SELECT spell AS number, lead(from_ms)"
      " OVER (ORDER BY from_ms, spell) AS next_ms FROM _container_spell WHERE container = ?1) o"
      " WHERE container = ?1 AND spell = o.number AND o.next_ms < coalesce(to_ms, o.next_ms + 1)",
      member.row);
  db.Run(
      "UPDATE _container_spell SET to_ms = (SELECT ended_ms FROM _container WHERE id = ?1)"
      " WHERE container = ?1 AND spell = (SELECT max(spell) FROM _container_spell"
      " WHERE container = ?1)",
      member.row);
}

// The file that saw more of a run knows best who it is and how it ended.
void CopyIdentity(Connection& source, Connection& db, int64_t source_row, int64_t row) {
  constexpr std::string_view kColumns =
      "parent_id, name, workload, runtime, runtime_id, cgroup, image, memory_basis, labels, pid,"
      " ended_ms, exit_code, oom_killed";
  constexpr std::string_view kLastSql = "SELECT last_ms FROM _container_total WHERE id = ?";
  const std::optional<int64_t> offered_ms = source.Int(kLastSql, source_row);
  const std::optional<int64_t> held_ms = db.Int(kLastSql, row);
  constexpr std::string_view kEndedSql = "SELECT ended_ms FROM _container WHERE id = ?";
  if (offered_ms < held_ms ||
      (held_ms && offered_ms == held_ms && !source.Int(kEndedSql, source_row))) {
    return;
  }
  Cursor from =
      source.Query(fmt::format("SELECT {} FROM _container WHERE id = ?", kColumns), source_row);
  from.Next();
  Cursor to = db.Query(fmt::format("UPDATE _container SET ({}) = ({}) WHERE id = ?", kColumns,
                                   Placeholders(from.column_count())));
  for (int column = 0; column < from.column_count(); ++column) to.Bind(from.Any(column));
  to.Bind(row);
  to.Next();
}

void MergeEvents(Connection& source, Connection& db, const MergedMembers& members) {
  const auto& containers = members[static_cast<size_t>(Subject::kContainer)];
  const auto& nodes = members[static_cast<size_t>(Subject::kNode)];
  const int64_t last_held = db.Int("SELECT max(id) FROM _event").value_or(0);
  for (Cursor rows = source.Query("SELECT unix_ms, node, container, kind, detail FROM _event");
       rows.Next();) {
    const auto container = containers.find(rows.Int(2));
    db.Run(
        "INSERT INTO _event (unix_ms, node, container, kind, detail) SELECT ?1, ?2, ?3, ?4, ?5"
        " WHERE NOT EXISTS (SELECT 1 FROM _event INDEXED BY _event_by_ms WHERE unix_ms = ?1"
        " AND node = ?2 AND container IS ?3 AND kind = ?4 AND id <= ?6)",
        rows.Int(0), nodes.at(rows.Int(1)).row,
        container == containers.end() ? std::nullopt : std::optional(container->second.row),
        rows.Bytes(3), rows.Bytes(4), last_held);
  }
}

}  // namespace

int64_t MergedMember::SpellFor(int64_t source_spell) const {
  const auto found = spells.lower_bound(source_spell);  // An expired one has left its successor.
  return found == spells.end() ? 0 : found->second;
}

bool AnyOverlaps(const std::vector<Window>& ordered_spans, const Window& window) {
  const auto span = std::ranges::upper_bound(ordered_spans, window.from_ms, {}, &Window::to_ms);
  return span != ordered_spans.end() && span->from_ms < window.to_ms;
}

MergedMembers MergeMembers(Connection& source, Connection& db) {
  MergedMembers members;
  auto& nodes = members[static_cast<size_t>(Subject::kNode)];
  for (Cursor rows = source.Query("SELECT id, name, boot_id FROM _node"); rows.Next();) {
    MergedMember& node = nodes[rows.Int(0)];
    node.row = EnterNode(db, rows.Text(1));
    db.Run("UPDATE _node SET boot_id = ?1 WHERE id = ?2 AND ?1 IS NOT NULL", rows.Any(2), node.row);
    SplitSpans(SpansOfNode(source, rows.Int(0)), SpansOfNode(db, node.row), node);
    MergeSpells(source, db, Subject::kNode, rows.Int(0), node);
  }
  for (Cursor rows = source.Query("SELECT id, container_id, node, started_ms FROM _container");
       rows.Next();) {
    constexpr std::string_view kRowSql = "SELECT id FROM _container WHERE container_id = ?";
    MergedMember& container = members[static_cast<size_t>(Subject::kContainer)][rows.Int(0)];
    container.is_new = !db.Int(kRowSql, rows.Bytes(1));
    if (container.is_new) {
      db.Run(
          "INSERT INTO _container (container_id, node, name, workload, labels, started_ms)"
          " VALUES (?, ?, '', '', '{}', ?)",
          rows.Bytes(1), nodes.at(rows.Int(2)).row, rows.Int(3));
    }
    container.row = db.Int(kRowSql, rows.Bytes(1)).value_or(0);
    db.Run("UPDATE _container SET started_ms = min(started_ms, ?) WHERE id = ?", rows.Int(3),
           container.row);
    CopyIdentity(source, db, rows.Int(0), container.row);
    SplitSpans(SpansOfContainer(source, rows.Int(0)), SpansOfContainer(db, container.row),
               container);
    MergeSpells(source, db, Subject::kContainer, rows.Int(0), container);
    CloseMergedSpells(source, db, rows.Int(0), container);
  }
  for (const auto& [source_row, node] : nodes) {
    for (const Window& span : SampledSpans(source, source_row, kAllTime)) {
      AddCoverage(db, node.row, span);
    }
  }
  MergeEvents(source, db, members);
  return members;
}

}  // namespace headroom
