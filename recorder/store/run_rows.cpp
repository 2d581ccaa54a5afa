#include "recorder/store/run_rows.h"

#include "schema/db/ending_row.h"
#include "schema/db/json_columns.h"
#include "schema/db/layout.h"
#include "schema/db/limits_row.h"
#include "schema/model/text.h"

namespace headroom {

int64_t InsertRun(Connection& db, const std::string& container_id, int64_t node,
                  int64_t started_ms) {
  db.Run(
      "INSERT INTO _container (container_id, node, name, workload, labels, started_ms)"
      " VALUES (?, ?, '', '', '{}', ?)",
      container_id, node, started_ms);
  return db.last_insert_id();
}

void WriteIdentity(Connection& db, int64_t container, int64_t node, const Identity& identity) {
  const auto text = [](const std::string& bytes) { return ToScalar(ValidUtf8(bytes)); };
  db.Run(
      "UPDATE _container SET node = ?, parent_id = ?, name = ?, workload = ?, runtime = ?,"
      " runtime_id = ?, cgroup = ?, image = ?, memory_basis = ?, labels = ?,"
      " pid = coalesce(?, pid), restart_count = coalesce(?, restart_count) WHERE id = ?",
      node, text(identity.parent_id), ValidUtf8(identity.name),
      ValidUtf8(identity.workload.empty() ? identity.name : identity.workload),
      text(identity.runtime), text(identity.runtime_id), text(identity.cgroup),
      text(identity.image), text(identity.memory_basis), LabelsToJson(identity.labels),
      identity.pid, identity.restart_count, container);
}

int64_t InsertUnsampledRun(Connection& db, int64_t node, const Identity& identity,
                           const Limits& limits, const Window& life) {
  const int64_t container = InsertRun(db, identity.container_id, node, life.from_ms);
  WriteIdentity(db, container, node, identity);
  InsertEvent(db, {0, life.from_ms, node}, container, "start", {{"already_running", false}});
  // Its limits hold for no time at all, so that the ledger's sums stay those of the samples.
  InsertLimits(db, container, 0, life.to_ms, limits);
  db.Run("UPDATE _container_spell SET to_ms = from_ms WHERE container = ?", container);
  db.Run(
      "INSERT INTO _container_total (id, first_ms, last_ms, samples, covered_ms)"
      " VALUES (?1, ?2, ?2, 0, 0)",
      container, life.to_ms);
  return container;
}

bool IsUnsampled(Connection& db, int64_t container) {
  return db.Int(
             "SELECT 1 FROM _container_total t CROSS JOIN _container_spell l ON l.container = t.id"
             " WHERE t.id = ? AND t.samples = 0 AND l.spell = 0 AND l.from_ms = l.to_ms",
             container) == 1;
}

std::vector<Field> ExitDetail(const Ending& ending) {
  return {{"exit_code", ToScalar(std::optional<double>(ending.exit_code))},
          {"oom_killed", ending.oom_killed},
          {"end_reason", ToScalar(EndReasonName(ending.reason()))},
          {"end_inferred", ending.inferred},
          {"end_message", ToScalar(ending.message)}};
}

void ReviseEnding(Connection& db, int64_t container, const Ending& ending) {
  WriteEnding(db, container, ending);
  db.Run(
      "UPDATE _event SET detail = ? WHERE id ="
      " (SELECT max(id) FROM _event WHERE container = ? AND kind = 'exit')",
      FieldsToJson(ExitDetail(ending)), container);
}

void ReopenRun(Connection& db, int64_t container) {
  db.Run("UPDATE _container SET ended_ms = NULL WHERE id = ?", container);
  WriteEnding(db, container, {});
}

void AddLateKills(Connection& db, int64_t container, int64_t kills, int64_t sealed_tick) {
  if (kills == 0) return;
  const int64_t samples = db.Run(
      "UPDATE _container_sample SET oom_kills = max(0, coalesce(oom_kills, 0) + ?1) WHERE id IN"
      " (SELECT (t.id << ?2) + c.id FROM _container c CROSS JOIN _tick t"
      " ON t.unix_ms = c.ended_ms WHERE c.id = ?3 AND t.id > ?4)",
      kills, kSeriesIdBits, container, sealed_tick);
  if (samples > 0) return;
  db.Run(
      "INSERT INTO _container_total (id, first_ms, last_ms, samples, covered_ms, oom_kills)"
      " SELECT id, ended_ms, ended_ms, 0, 0, ?1 FROM _container WHERE id = ?2"
      " ON CONFLICT DO UPDATE SET oom_kills = coalesce(oom_kills, 0) + ?1",
      kills, container);
}

}  // namespace headroom
