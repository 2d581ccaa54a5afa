#include "recorder/ingest/unload.h"

#include <fmt/core.h>

#include "schema/db/layout.h"
#include "schema/db/sample_row.h"
#include "schema/db/spells.h"

namespace headroom {
namespace {

void RestageSamples(Connection& db, const std::map<int64_t, uint32_t>& series_by_row,
                    Staging& staging) {
  std::map<int64_t, std::pair<int64_t, Limits>> latest_spell;  // By container.
  const MemberRange members{series_by_row.begin()->first, series_by_row.rbegin()->first};
  StagedRow row;
  for (Cursor ticks = db.Query("SELECT id, unix_ms FROM _tick"); ticks.Next();) {
    ReadSamples(db, Subject::kContainer, ticks.Int(0), members, [&](const SampleRow& stored) {
      const auto series = series_by_row.find(stored.member);
      if (series == series_by_row.end()) return;
      const auto [entry, is_new] = latest_spell.try_emplace(stored.member);
      if (is_new || entry->second.first != stored.spell) {
        entry->second = {stored.spell, ReadLimits(db, stored.member, stored.spell)};
      }
      row.unix_ms = ticks.Int(1);
      row.series = series->second;
      row.known = BitOf(Slot::kStored);
      SetSample(stored.sample, row);
      SetLimits(entry->second.second, staging, row);
      staging.Add(row);
    });
  }
}

// The holes between its spells, and an ending that says more than that the samples stop.
void RestageAbsences(Connection& db, int64_t container, uint32_t series, Staging& staging) {
  for (Cursor holes = db.Query(
           "SELECT a.to_ms FROM _container_spell a CROSS JOIN _container_spell b ON b.container ="
           " a.container AND b.spell = a.spell + 1 WHERE a.container = ? AND b.from_ms > a.to_ms",
           container);
       holes.Next();) {
    StagedRow row{holes.Int(0) + 1, series, BitOf(Slot::kSwitchedOff)};
    staging.Add(row);
  }
  Cursor ending = db.Query(
      "SELECT ended_ms, exit_code, oom_killed FROM _container WHERE id = ?"
      " AND ended_ms IS NOT NULL AND (exit_code IS NOT NULL OR oom_killed)",
      container);
  if (!ending.Next()) return;
  StagedRow row{ending.Int(0), series, BitOf(Slot::kSwitchedOff)};
  row.Set(Slot::kEndedMs, ending.MaybeReal(0));
  row.Set(Slot::kExitCode, ending.MaybeReal(1));
  row.Set(Slot::kOomKilled, ending.MaybeReal(2));
  staging.Add(row);
}

}  // namespace

void UnloadContainers(Connection& db, const std::map<int64_t, uint32_t>& series_by_row,
                      Staging& staging) {
  if (series_by_row.empty()) return;
  RestageSamples(db, series_by_row, staging);
  db.RunScript("CREATE TEMP TABLE unloaded (container INTEGER PRIMARY KEY)");
  for (const auto& [container, series] : series_by_row) {
    RestageAbsences(db, container, series, staging);
    db.Run("INSERT INTO unloaded VALUES (?)", container);
  }
  // In slices, since SQLite lists in memory the rows that one statement deletes.
  const auto delete_from = [&](const std::string& table) {
    const std::string slice_end_sql = fmt::format(
        "SELECT max(id) FROM (SELECT id FROM {} WHERE id > ? ORDER BY id LIMIT 10000)", table);
    const std::string delete_sql = fmt::format(
        "DELETE FROM {} WHERE id > ? AND id <= ? AND id & {} IN unloaded", table, kLastMember);
    int64_t done = -1;
    while (const std::optional<int64_t> end = db.Int(slice_end_sql, done)) {
      db.Run(delete_sql, std::exchange(done, *end), *end);
    }
  };
  delete_from(SeriesTable(Subject::kContainer, Tier::kRaw));
  for (const Tier tier : kRollupTiers) {
    delete_from(SeriesTable(Subject::kContainer, tier));
    if (HasHistograms(tier)) delete_from(HistogramTable(Subject::kContainer, tier));
  }
  db.RunScript(fmt::format(
      "DELETE FROM _container_total WHERE id IN unloaded;"
      "DELETE FROM _container_spell WHERE container IN unloaded;"
      "DELETE FROM _event WHERE container IN unloaded"
      " AND kind IN ('start', 'exit', 'resize', 'oom_kill');"
      "UPDATE _container SET ended_ms = NULL, exit_code = NULL, oom_killed = 0 WHERE id IN "
      "unloaded;"
      "DELETE FROM _tick AS t WHERE NOT EXISTS"
      " (SELECT 1 FROM _container_sample WHERE id >= t.id << {0} AND id < (t.id + 1) << {0})"
      " AND NOT EXISTS"
      " (SELECT 1 FROM _node_sample WHERE id >= t.id << {0} AND id < (t.id + 1) << {0});"
      "DROP TABLE unloaded",
      kMemberBits));
}

}  // namespace headroom
