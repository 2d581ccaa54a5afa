#include "recorder/ingest/merge/series.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/merge/reservations.h"
#include "recorder/store/node_register.h"
#include "recorder/store/rollup_writer.h"
#include "recorder/store/run_rows.h"
#include "schema/db/ending_row.h"
#include "schema/db/file_state.h"
#include "schema/db/layout.h"
#include "schema/db/limits_row.h"

namespace headroom {
namespace {

Spans SampledSpans(Connection& db, int64_t node, const Window& life) {
  Spans spans;
  for (Cursor rows = db.Query("SELECT max(from_ms, ?2), min(to_ms, ?3) FROM _node_coverage"
                              " WHERE node = ?1 AND to_ms > ?2 AND from_ms < ?3 ORDER BY to_ms",
                              node, life.from_ms, life.to_ms);
       rows.Next();) {
    spans.push_back({rows.Int(0), rows.Int(1)});
  }
  return Union(std::move(spans));
}

Spans SpansOfContainer(Connection& db, int64_t container) {
  Cursor run = db.Query(
      "SELECT node, first_ms, covered_ms / samples, (SELECT min(from_ms) FROM _container_spell"
      " WHERE container = ?1), last_ms FROM _container CROSS JOIN _container_total USING (id)"
      " WHERE id = ?1",
      container);
  if (!run.Next()) return {};
  return SampledSpans(db, run.Int(0),
                      {FirstSampleStartMs(run.Int(1), run.Int(2), run.Int(3)), run.Int(4)});
}

// A node of an imported trace is covered, yet has no samples of its own.
Spans SpansOfNode(Connection& db, int64_t node) {
  const bool has_samples = db.Int(
                                 "SELECT 1 FROM _bucket b CROSS JOIN _node_rollup_1d r"
                                 " ON r.id = (b.unix_ms / ?1 << ?2) + ?3 WHERE b.span_ms = ?1",
                                 kDayMs, kSeriesIdBits, node)
                               .has_value();
  return has_samples ? SampledSpans(db, node, kAllTime) : Spans();
}

// Versions that start together are the same. The latest must keep the highest number, so an
// earlier version gets a number below all others.
void MergeVersions(Connection& source, Connection& db, Subject subject, int64_t source_row,
                   MergedSeries& series) {
  const std::string list_sql = fmt::format(
      "SELECT spell, from_ms FROM _{0}_spell WHERE {0} = ? ORDER BY spell", SubjectName(subject));
  std::multimap<int64_t, int64_t> by_start;
  int64_t lowest = 0;
  int64_t highest = -1;
  int64_t latest_ms = INT64_MIN;
  for (Cursor rows = db.Query(list_sql, series.row); rows.Next();) {
    by_start.emplace(rows.Int(1), rows.Int(0));
    lowest = std::min(lowest, rows.Int(0));
    highest = rows.Int(0);
    latest_ms = rows.Int(1);
  }
  std::vector<std::pair<int64_t, Window>> offered;
  for (Cursor rows = source.Query(list_sql, source_row); rows.Next();) {
    if (!offered.empty()) offered.back().second.to_ms = rows.Int(1);
    offered.emplace_back(rows.Int(0), Window{rows.Int(1), kAllTime.to_ms});
  }
  const auto& [owned, duplicate] = series.claim;
  lowest -= std::ssize(offered) + std::ssize(duplicate);
  for (const auto& [version, valid] : offered) {
    if (const auto same = by_start.lower_bound(valid.from_ms);
        same != by_start.end() && same->first == valid.from_ms) {
      series.versions[version] = same->second;
      by_start.erase(same);
      continue;
    }
    // In duplicate time, the limits of the better file stand.
    const bool is_whole = !Overlaps(duplicate, valid);
    for (const Window& part : is_whole ? Spans{valid} : Without({valid}, duplicate)) {
      if (!is_whole && !Overlaps(owned, part)) continue;
      const int64_t number = series.versions[version] =
          part.from_ms >= latest_ms ? ++highest : lowest++;
      if (subject == Subject::kNode) {
        InsertCapacity(db, series.row, number, part.from_ms,
                       ReadCapacity(source, source_row, version));
      } else {
        InsertLimits(db, series.row, number, part.from_ms, ReadLimits(source, source_row, version));
      }
    }
  }
}

// Two files of one run may each have left a limits version open, and no instant may count twice.
void CloseMergedVersions(Connection& source, Connection& db, int64_t source_row,
                         const MergedSeries& series) {
  for (Cursor ends = source.Query(
           "SELECT spell, to_ms FROM _container_spell WHERE container = ? AND +to_ms IS NOT NULL",
           source_row);
       ends.Next();) {
    if (!series.versions.contains(ends.Int(0))) continue;
    db.Run(
        "UPDATE _container_spell SET to_ms = max(coalesce(to_ms, ?1), ?1)"
        " WHERE container = ?2 AND spell = ?3",
        ends.Int(1), series.row, series.VersionFor(ends.Int(0)));
  }
  if (series.is_new) return;
  db.Run(
      "UPDATE _container_spell SET to_ms = o.next_ms FROM (SELECT spell AS number, lead(from_ms)"
      " OVER (ORDER BY from_ms, spell) AS next_ms FROM _container_spell WHERE container = ?1) o"
      " WHERE container = ?1 AND spell = o.number AND o.next_ms < coalesce(to_ms, o.next_ms + 1)",
      series.row);
  db.Run(
      "UPDATE _container_spell SET to_ms = (SELECT ended_ms FROM _container WHERE id = ?1)"
      " WHERE container = ?1 AND spell = (SELECT max(spell) FROM _container_spell"
      " WHERE container = ?1)",
      series.row);
}

// An ending only gains facts, as its runtime reports them.
int FactsOf(const Ending& ending) {
  return (ending.exit_code ? 1 : 0) + (ending.stated_reason != EndReason::kUnknown ? 1 : 0) +
         (ending.exited_ms ? 1 : 0);
}

// The file that saw more of a run knows best who it is and how it ended. Returns whether that is
// the source.
bool CopyIdentity(Connection& source, Connection& db, int64_t source_row, int64_t row) {
  constexpr std::string_view kColumns =
      "parent_id, name, workload, runtime, runtime_id, cgroup, image, memory_basis, labels, pid,"
      " ended_ms, survived_oom_kill, restart_count";
  constexpr std::string_view kLastSql = "SELECT last_ms FROM _container_total WHERE id = ?";
  const std::optional<int64_t> offered_ms = source.Int(kLastSql, source_row);
  const std::optional<int64_t> held_ms = db.Int(kLastSql, row);
  const Ending ending = ReadEnding(source, source_row);
  const bool knows_less = !source.Int("SELECT ended_ms FROM _container WHERE id = ?", source_row) ||
                          FactsOf(ending) < FactsOf(ReadEnding(db, row));
  if (offered_ms < held_ms || (held_ms && offered_ms == held_ms && knows_less)) return false;
  Cursor from =
      source.Query(fmt::format("SELECT {} FROM _container WHERE id = ?", kColumns), source_row);
  from.Next();
  Cursor to = db.Query(fmt::format("UPDATE _container SET ({}) = ({}) WHERE id = ?", kColumns,
                                   Placeholders(from.column_count())));
  for (int column = 0; column < from.column_count(); ++column) to.Bind(from.Any(column));
  to.Bind(row);
  to.Next();
  WriteEnding(db, row, ending);
  // An import's lease holds in any file. That of `run` or `watch` goes with its latest sample.
  db.Run(
      "UPDATE _container SET lease_ms = ? WHERE id = ?",
      source.Int("SELECT lease_ms FROM _container WHERE id = ? AND heard_ms IS NULL", source_row),
      row);
  return true;
}

// A late report of an exit revises events in place, so a later copy of a file may have other
// details for the same events, and may have withdrawn a guess.
void DropRevisedEvents(Connection& source, Connection& db, int64_t source_row, int64_t row) {
  for (Cursor exits = source.Query(
           "SELECT unix_ms FROM _event WHERE container = ? AND kind = 'exit'", source_row);
       exits.Next();) {
    db.Run(
        "DELETE FROM _event WHERE container = ? AND +unix_ms = ? AND (kind = 'exit' OR"
        " (kind = 'oom_kill' AND detail ->> 'inferred'))",
        row, exits.Int(0));
  }
}

// By time and kind.
using EventKeys = std::set<std::pair<int64_t, std::string>>;

EventKeys EventsOfRun(Connection& db, int64_t row) {
  EventKeys keys;
  for (Cursor events = db.Query("SELECT unix_ms, kind FROM _event WHERE container = ?", row);
       events.Next();) {
    keys.emplace(events.Int(0), events.Text(1));
  }
  return keys;
}

void MergeEvents(Connection& source, Connection& db, const MergedSeriesMap& series,
                 const std::set<int64_t>& just_merged) {
  const auto& runs = series[static_cast<size_t>(Subject::kContainer)];
  const auto& nodes = series[static_cast<size_t>(Subject::kNode)];
  const int64_t last_held = db.Int("SELECT max(id) FROM _event").value_or(0);
  const int64_t interval_ms = RankOf(source).interval_ms;
  std::map<int64_t, EventKeys> held;  // By the destination's row.
  for (Cursor rows = source.Query("SELECT unix_ms, node, container, kind, detail FROM _event");
       rows.Next();) {
    const int64_t unix_ms = rows.Int(0);
    const int64_t node = nodes.at(rows.Int(1)).row;
    const std::string kind = rows.Text(3);
    std::optional<int64_t> row;
    if (const auto found = runs.find(rows.Int(2)); found != runs.end()) {
      const MergedSeries& run = found->second;
      row = run.row;
      const auto [keys, is_first] = held.try_emplace(run.row);
      if (is_first && !run.is_new) keys->second = EventsOfRun(db, run.row);
      if (keys->second.contains({unix_ms, kind}) ||
          (just_merged.contains(run.row) && kind != "start" && kind != "exit" &&
           IsDuplicateEvent(run.claim, unix_ms, interval_ms))) {
        continue;
      }
    } else if (db.Int("SELECT 1 FROM _event INDEXED BY _event_by_ms WHERE unix_ms = ? AND node = ?"
                      " AND container IS NULL AND kind = ? AND id <= ?",
                      unix_ms, node, kind, last_held)) {
      continue;
    }
    db.Run("INSERT INTO _event (unix_ms, node, container, kind, detail) VALUES (?, ?, ?, ?, ?)",
           unix_ms, node, row, kind, rows.Bytes(4));
  }
}

}  // namespace

int64_t MergedSeries::VersionFor(int64_t source_version) const {
  const auto found =
      versions.lower_bound(source_version);  // An expired one has left its successor.
  return found == versions.end() ? 0 : found->second;
}

MergedSeriesMap MergeSeries(Connection& source, Connection& db,
                            const std::set<int64_t>& just_merged) {
  MergedSeriesMap series;
  auto& nodes = series[static_cast<size_t>(Subject::kNode)];
  for (Cursor rows = source.Query("SELECT id, name, boot_id FROM _node"); rows.Next();) {
    MergedSeries& node = nodes[rows.Int(0)];
    node.row = EnterNode(db, rows.Text(1));
    db.Run("UPDATE _node SET boot_id = ?1 WHERE id = ?2 AND ?1 IS NOT NULL", rows.Any(2), node.row);
    node.claim = ClaimTime(SpansOfNode(source, rows.Int(0)), SpansOfNode(db, node.row));
    MergeVersions(source, db, Subject::kNode, rows.Int(0), node);
    MergeReservations(source, db, rows.Int(0), node.row);
  }
  for (Cursor rows = source.Query("SELECT id, container_id, node, started_ms FROM _container");
       rows.Next();) {
    constexpr std::string_view kRowSql = "SELECT id FROM _container WHERE container_id = ?";
    MergedSeries& container = series[static_cast<size_t>(Subject::kContainer)][rows.Int(0)];
    container.is_new = !db.Int(kRowSql, rows.Bytes(1));
    if (container.is_new) {
      InsertRun(db, rows.Text(1), nodes.at(rows.Int(2)).row, rows.Int(3));
    }
    container.row = db.Int(kRowSql, rows.Bytes(1)).value_or(0);
    db.Run("UPDATE _container SET started_ms = min(started_ms, ?) WHERE id = ?", rows.Int(3),
           container.row);
    if (CopyIdentity(source, db, rows.Int(0), container.row) && !container.is_new) {
      DropRevisedEvents(source, db, rows.Int(0), container.row);
    }
    container.claim =
        ClaimTime(SpansOfContainer(source, rows.Int(0)), SpansOfContainer(db, container.row));
    MergeVersions(source, db, Subject::kContainer, rows.Int(0), container);
    CloseMergedVersions(source, db, rows.Int(0), container);
  }
  for (const auto& [source_row, node] : nodes) {
    for (const Window& span : SampledSpans(source, source_row, kAllTime)) {
      AddCoverage(db, node.row, span);
    }
  }
  MergeEvents(source, db, series, just_merged);
  return series;
}

}  // namespace headroom
