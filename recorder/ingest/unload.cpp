#include "recorder/ingest/unload.h"

#include <fmt/core.h>

#include "recorder/store/packer.h"
#include "schema/db/ending_row.h"
#include "schema/db/layout.h"
#include "schema/db/limits_row.h"
#include "schema/db/sample_row.h"

namespace headroom {
namespace {

void RestageSamples(Connection& db, const std::map<int64_t, uint32_t>& series_by_row,
                    Staging& staging) {
  std::map<int64_t, std::pair<int64_t, Limits>> latest_version;  // By container.
  const SeriesRange series_ids{series_by_row.begin()->first, series_by_row.rbegin()->first};
  StagedRow row;
  for (Cursor ticks = db.Query("SELECT id, unix_ms FROM _tick"); ticks.Next();) {
    ReadSamples(db, Subject::kContainer, ticks.Int(0), series_ids, [&](const SampleRow& stored) {
      const auto series = series_by_row.find(stored.series_id);
      if (series == series_by_row.end()) return;
      const auto [entry, is_new] = latest_version.try_emplace(stored.series_id);
      if (is_new || entry->second.first != stored.version) {
        entry->second = {stored.version, ReadLimits(db, stored.series_id, stored.version)};
      }
      row.unix_ms = ticks.Int(1);
      row.series = series->second;
      row.known = {Slot::kStored};
      SetSample(stored.sample, row);
      SetLimits(entry->second.second, staging, row);
      staging.Add(row);
    });
  }
}

// The holes between its limits versions, and an ending that says more than that the samples stop.
void RestageAbsences(Connection& db, int64_t container, uint32_t series, Staging& staging) {
  for (Cursor holes = db.Query(
           "SELECT a.to_ms FROM _container_spell a CROSS JOIN _container_spell b ON b.container ="
           " a.container AND b.spell = a.spell + 1 WHERE a.container = ? AND b.from_ms > a.to_ms",
           container);
       holes.Next();) {
    StagedRow row{holes.Int(0) + 1, series, {Slot::kSwitchedOff}};
    staging.Add(row);
  }
  const std::optional<int64_t> ended_ms =
      db.Int("SELECT ended_ms FROM _container WHERE id = ?", container);
  const Ending ending = ReadEnding(db, container);
  if (!ended_ms || ending.reason() == EndReason::kUnknown) return;
  StagedRow row{*ended_ms, series, {Slot::kSwitchedOff}};
  row.Set(Slot::kEndedMs, static_cast<double>(*ended_ms));
  row.Set(Slot::kExitCode, std::optional<double>(ending.exit_code));
  row.Set(Slot::kOomKilled, ending.oom_killed ? 1.0 : 0.0);
  row.Set(Slot::kEndReason, static_cast<double>(ending.reason()));
  row.Set(Slot::kEndInferred, ending.inferred ? 1.0 : 0.0);
  staging.Add(row);
}

}  // namespace

void UnloadContainers(Connection& db, const std::map<int64_t, uint32_t>& series_by_row,
                      Staging& staging) {
  if (series_by_row.empty()) return;
  UnpackAll(db);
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
        "DELETE FROM {} WHERE id > ? AND id <= ? AND id & {} IN unloaded", table, kLastSeriesId);
    int64_t done = INT64_MIN;
    while (const std::optional<int64_t> end = db.Int(slice_end_sql, done)) {
      db.Run(delete_sql, std::exchange(done, *end), *end);
    }
  };
  delete_from(SeriesTable(Subject::kContainer, Tier::kRaw));
  delete_from("_process_list");
  for (const Tier tier : kRollupTiers) {
    delete_from(SeriesTable(Subject::kContainer, tier));
    if (HasHistograms(tier)) delete_from(HistogramTable(Subject::kContainer, tier));
  }
  db.RunScript(fmt::format(
      "DELETE FROM _container_total WHERE id IN unloaded;"
      "DELETE FROM _container_spell WHERE container IN unloaded;"
      "DELETE FROM _event WHERE container IN unloaded"
      " AND kind IN ('start', 'exit', 'resize', 'oom_kill');"
      "UPDATE _container SET ended_ms = NULL, exit_code = NULL, oom_killed = 0,"
      " oom_inferred = NULL, stated_reason = NULL WHERE id IN unloaded;"
      "DELETE FROM _tick AS t WHERE NOT EXISTS"
      " (SELECT 1 FROM _container_sample WHERE id >= t.id << {0} AND id < (t.id + 1) << {0})"
      " AND NOT EXISTS"
      " (SELECT 1 FROM _node_sample WHERE id >= t.id << {0} AND id < (t.id + 1) << {0});"
      "DROP TABLE unloaded",
      kSeriesIdBits));
}

}  // namespace headroom
