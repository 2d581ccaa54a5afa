#include "recorder/store/exit_reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/store/end_verdict.h"
#include "recorder/store/run_rows.h"
#include "schema/db/ending_row.h"
#include "schema/db/json_columns.h"
#include "schema/db/limits_row.h"
#include "schema/model/oom_event.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Between a kill and the end that a runtime notes for it.
constexpr int64_t kEndSlackMs = 10 * kSecondMs;
// A scheduler's times are whole seconds, from another machine's clock.
constexpr int64_t kClockSlackMs = 2 * kSecondMs;

int64_t SuspectsOf(Connection& db, int64_t event) {
  return db.Int("SELECT detail ->> 'suspects' FROM _event WHERE id = ?", event).value_or(1);
}

}  // namespace

void ExitReports::Apply(const ExitReport& report) {
  std::optional<int64_t> container = FindRun(report);
  if (!container) container = AddRun(report);
  if (!container || !db_.Int("SELECT ended_ms FROM _container WHERE id = ?", *container)) return;
  Rename(*container, report.identity);
  if (IsUnsampled(db_, *container)) ReviseUnsampled(*container, report);
  Conclude(*container, report.ending);
}

std::optional<int64_t> ExitReports::FindRun(const ExitReport& report) {
  const Identity& identity = report.identity;
  if (!identity.container_id.empty()) {
    return db_.Int("SELECT id FROM _container WHERE container_id = ?", identity.container_id);
  }
  // A Slurm job keeps its number when it is requeued, and numbers wrap round. Kubernetes gives each
  // run an id of its own.
  const bool id_recurs = identity.runtime != "kubernetes";
  return db_.Int(
      "SELECT id FROM _container WHERE runtime_id = ?1 AND runtime = ?2 AND (NOT ?3 OR"
      " (coalesce(?4 + ?6 >= started_ms, 1) AND coalesce(?5 - ?6 <= ended_ms, 1)))"
      " ORDER BY abs(coalesce(ended_ms, ?7) - coalesce(?4, ?7)), id DESC LIMIT 1",
      identity.runtime_id, identity.runtime, id_recurs ? 1 : 0, report.ending.exited_ms,
      identity.started_ms, kClockSlackMs, tick_.unix_ms);
}

std::optional<int64_t> ExitReports::AddRun(const ExitReport& report) {
  const std::optional<int64_t> exited_ms = report.ending.exited_ms;
  if (!report.limits || !exited_ms || !report.identity.container_id.empty()) return std::nullopt;
  // An earlier run is from before the recording, or has been on record and expired.
  if (exited_ms < db_.Int("SELECT min(unix_ms) FROM _tick")) return std::nullopt;
  const int64_t ended_ms = std::min(*exited_ms, tick_.unix_ms);
  const Window life{std::min(report.identity.started_ms.value_or(ended_ms), ended_ms), ended_ms};
  Identity identity = report.identity;
  identity.container_id = StableHash(
      fmt::format("{} {} {} {}", db_.Text("SELECT name FROM _node WHERE id = ?", tick_.node),
                  identity.runtime, identity.runtime_id, *exited_ms));
  if (db_.Int("SELECT 1 FROM _container WHERE container_id = ?", identity.container_id)) {
    return std::nullopt;
  }
  const int64_t container = InsertUnsampledRun(db_, tick_.node, identity, *report.limits, life);
  db_.Run("UPDATE _container SET ended_ms = ? WHERE id = ?", ended_ms, container);
  InsertEvent(db_, {tick_.id, ended_ms, tick_.node}, container, "exit", ExitDetail({}));
  return container;
}

void ExitReports::Rename(int64_t container, const Identity& identity) {
  Labels labels = identity.labels;
  labels.merge(LabelsFromJson(db_.Text("SELECT labels FROM _container WHERE id = ?", container)));
  const auto text = [](const std::string& bytes) { return ToScalar(ValidUtf8(bytes)); };
  db_.Run(
      "UPDATE _container SET workload = coalesce(?2, iif(workload = name, ?1, NULL), workload),"
      " name = coalesce(?1, name), image = coalesce(?3, image), labels = ?4,"
      " runtime = coalesce(?5, runtime), restart_count = coalesce(?6, restart_count) WHERE id = ?7",
      text(identity.name), text(identity.workload), text(identity.image), LabelsToJson(labels),
      text(identity.runtime), identity.restart_count, container);
}

// Its cgroup was never read, so its runtime knows its start and its limits better than we do.
void ExitReports::ReviseUnsampled(int64_t container, const ExitReport& report) {
  if (const std::optional<int64_t> started_ms = report.identity.started_ms) {
    db_.Run("UPDATE _container SET started_ms = min(started_ms, ?) WHERE id = ?", *started_ms,
            container);
    db_.Run("UPDATE _event SET unix_ms = min(unix_ms, ?) WHERE container = ? AND kind = 'start'",
            *started_ms, container);
  }
  if (!report.limits) return;
  const Limits held = ReadLimits(db_, container, 0);
  Limits limits = *report.limits;
  if (limits.memory_bytes.state == LimitState::kUnknown) limits.memory_bytes = held.memory_bytes;
  if (limits.cpu_cores.state == LimitState::kUnknown) limits.cpu_cores = held.cpu_cores;
  if (limits == held) return;
  const std::optional<int64_t> at_ms =
      db_.Int("DELETE FROM _container_spell WHERE container = ? RETURNING from_ms", container);
  InsertLimits(db_, container, 0, at_ms.value_or(0), limits);
  db_.Run("UPDATE _container_spell SET to_ms = from_ms WHERE container = ?", container);
  if (!limits.memory_bytes.own) return;
  // Only now can the limit that was hit be compared with the run's own.
  db_.Run(
      "UPDATE _event SET detail = json_set(detail, '$.memory_limit_bytes',"
      " coalesce(detail ->> 'memory_limit_bytes', ?1), '$.limit',"
      " iif(coalesce(detail ->> 'memory_limit_bytes', ?1) = ?1, 'own', 'parent'))"
      " WHERE container = ?2 AND kind = 'oom_kill' AND detail ->> 'limit' IS NOT 'host'",
      limits.memory_bytes.own, container);
}

void ExitReports::Conclude(int64_t container, const Ending& told) {
  const Ending held = ReadEnding(db_, container);
  const int64_t noticed_ms =
      db_.Int("SELECT max(unix_ms) FROM _event WHERE container = ? AND kind = 'exit'", container)
          .value_or(tick_.unix_ms);
  const std::optional<int64_t> guess = db_.Int(
      "SELECT max(id) FROM _event WHERE container = ? AND kind = 'oom_kill'"
      " AND detail ->> 'inferred'",
      container);
  KillsOnRecord kills{
      .survived_one =
          db_.Int("SELECT survived_oom_kill FROM _container WHERE id = ?", container) == 1,
      .certain_ms = db_.Int("SELECT max(unix_ms) FROM _event WHERE container = ?"
                            " AND kind = 'oom_kill' AND NOT coalesce(detail ->> 'inferred', 0)",
                            container)};
  kills.certain_is_recent =
      kills.certain_ms >= told.exited_ms.value_or(noticed_ms - interval_ms_) - kEndSlackMs;
  kills.guess_is_weak = guess && (SuspectsOf(db_, *guess) > 1 ||
                                  db_.Text("SELECT detail ->> 'evidence' FROM _event WHERE id = ?",
                                           *guess) == "host_counter");
  const Ending ending = Reconcile(held, told, kills);
  ReviseEnding(db_, container, ending);
  const bool is_certain = ending.oom_killed && !ending.inferred;
  if (guess && is_certain) {
    ConfirmGuess(container, *guess);
  } else if (guess && !ending.oom_killed && kills.guess_is_weak) {
    WithdrawGuess(container, *guess);
  } else if (is_certain && !kills.certain_ms) {
    AddRuntimeKill(container, noticed_ms, ending);
  }
}

void ExitReports::AddRuntimeKill(int64_t container, int64_t noticed_ms, const Ending& ending) {
  // The counters have seen this kill too, and have given it to another suspect or to the node.
  const Window seen{noticed_ms - interval_ms_, noticed_ms + (3 * interval_ms_)};
  std::optional<int64_t> of_node = db_.Int(
      "SELECT id FROM _event WHERE unix_ms > ? AND unix_ms <= ? AND kind = 'oom_kill'"
      " AND +container IS NULL AND detail ->> 'evidence' = 'host_counter' ORDER BY unix_ms",
      seen.from_ms, seen.to_ms);
  const std::optional<int64_t> of_other = db_.Int(
      "SELECT id FROM _event WHERE unix_ms > ? AND unix_ms <= ? AND kind = 'oom_kill'"
      " AND detail ->> 'inferred' AND detail ->> 'suspects' > 1 ORDER BY abs(unix_ms - ?), id DESC",
      seen.from_ms, seen.to_ms, noticed_ms);
  if (!of_node && of_other) {
    const int64_t other =
        db_.Int("SELECT container FROM _event WHERE id = ?", *of_other).value_or(0);
    Ending cleared = ReadEnding(db_, other);
    cleared.oom_killed = cleared.inferred = false;
    ReviseEnding(db_, other, cleared);
    WithdrawGuess(other, *of_other);
    of_node = of_other;
  }
  db_.Run("DELETE FROM _event WHERE id = ? AND detail ->> 'kills' <= 1", of_node);
  db_.Run(
      "UPDATE _event SET detail = json_set(detail, '$.kills', (detail ->> 'kills') - 1)"
      " WHERE id = ?",
      of_node);

  const Limit limit =
      ReadLimits(db_, container, LatestVersion(db_, Subject::kContainer, container).value_or(0))
          .memory_bytes;
  const Event kill = OomEvent("", {1, limit.own ? "own" : "", limit.in_effect, false, "runtime"});
  InsertEvent(db_,
              {tick_.id, std::min(ending.exited_ms.value_or(noticed_ms), noticed_ms), tick_.node},
              container, kill.kind, kill.detail);
  AddLateKills(db_, container, 1, sealed_tick_);
}

void ExitReports::ConfirmGuess(int64_t container, int64_t event) {
  if (SuspectsOf(db_, event) > 1) AddLateKills(db_, container, 1, sealed_tick_);
  db_.Run(
      "UPDATE _event SET detail = json_remove(json_set(detail, '$.inferred', json('false'),"
      " '$.evidence', 'runtime'), '$.suspects') WHERE id = ?",
      event);
}

void ExitReports::WithdrawGuess(int64_t container, int64_t event) {
  if (SuspectsOf(db_, event) == 1) AddLateKills(db_, container, -1, sealed_tick_);
  db_.Run("UPDATE _event SET container = NULL, detail = ? WHERE id = ?",
          FieldsToJson(OomEvent("", {.evidence = "host_counter"}).detail), event);
}

}  // namespace headroom
