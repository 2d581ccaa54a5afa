#include "recorder/ingest/run_writer.h"

#include <algorithm>
#include <vector>

#include "recorder/store/event_log.h"
#include "recorder/store/node_register.h"
#include "recorder/store/run_rows.h"
#include "schema/db/ending_row.h"
#include "schema/db/json_columns.h"
#include "schema/db/limits_row.h"
#include "schema/model/oom_event.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

void EndRun(Connection& db, int64_t node, int64_t container, int64_t ended_ms,
            const Ending& ending) {
  db.Run("UPDATE _container SET ended_ms = ? WHERE id = ?", ended_ms, container);
  WriteEnding(db, container, ending);
  db.Run("UPDATE _container_spell SET to_ms = ? WHERE container = ? AND +to_ms IS NULL", ended_ms,
         container);
  InsertEvent(db, {0, ended_ms, node}, container, "exit", ExitDetail(ending));
}

}  // namespace

RunWriter::RunWriter(Connection& db, const Staging& staging, size_t series)
    : db_(db), staging_(staging), container_(staging.containers()[series]) {
  Cursor known = db.Query(
      "SELECT c.id, c.node, c.ended_ms IS NOT NULL, t.last_ms FROM _container c"
      " LEFT JOIN _container_total t ON t.id = c.id WHERE c.container_id = ?",
      container_.identity.container_id);
  if (known.Next()) {
    row_ = known.Int(0);
    node_ = known.Int(1);
    ended_ = known.Int(2) != 0;
    last_ms_ = known.Int(3);
    version_ = LatestVersion(db, Subject::kContainer, row_).value_or(-1);
    limits_ = ReadLimits(db, row_, version_);
    // The labels tell of an autoscaler, which may have come or gone since the last import.
    if (container_.is_scraped()) {
      db.Run("UPDATE _container SET labels = ?, lease_ms = ? WHERE id = ?",
             LabelsToJson(container_.identity.labels), container_.lease_ms, row_);
    }
    return;
  }
  const Identity& identity = container_.identity;
  const auto text = [](const std::string& value) { return ToScalar(value); };
  node_ = EnterNode(db, container_.node);
  db.Run(
      "INSERT INTO _container (container_id, node, parent_id, name, workload, runtime, runtime_id,"
      " cgroup, image, memory_basis, labels, pid, started_ms, lease_ms)"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      identity.container_id, node_, text(identity.parent_id), identity.name, identity.workload,
      text(identity.runtime), text(identity.runtime_id), text(identity.cgroup),
      text(identity.image), text(identity.memory_basis), LabelsToJson(identity.labels),
      identity.pid, INT64_MAX, container_.lease_ms);
  row_ = db.last_insert_id();
}

void RunWriter::Start(int64_t unix_ms, int64_t from_ms) {
  const std::optional<int64_t> given_ms = container_.identity.started_ms;
  db_.Run("UPDATE _container SET started_ms = min(started_ms, ?) WHERE id = ?",
          std::min(unix_ms, given_ms.value_or(from_ms)), row_);
  InsertEvent(db_, {0, unix_ms, node_}, row_, "start",
              {{"already_running", !given_ms || *given_ms < from_ms - kSecondMs}});
}

// What looked like its end was only the end of an earlier import.
void RunWriter::Resume() {
  ReopenRun(db_, row_);
  db_.Run("UPDATE _container_spell SET to_ms = NULL WHERE container = ? AND spell = ?", row_,
          version_);
  db_.Run(
      "DELETE FROM _event WHERE id = (SELECT max(id) FROM _event WHERE container = ?"
      " AND kind = 'exit')",
      row_);
  ended_ = false;
}

void RunWriter::FollowLimits(const StagedRow& row, int64_t from_ms, bool was_away) {
  const LimitSlots slots = row.limit_slots();
  if (!was_away && slots == limit_slots_) return;
  limit_slots_ = slots;
  Limits limits = LimitsOf(row, staging_);
  if (version_ < 0) {
    Start(row.unix_ms, from_ms);
    InsertLimits(db_, row_, ++version_, from_ms, limits);
  } else if (was_away || limits != limits_) {
    db_.Run("UPDATE _container_spell SET to_ms = ? WHERE container = ? AND spell = ?",
            was_away ? last_ms_ : from_ms, row_, version_);
    InsertLimits(db_, row_, ++version_, from_ms, limits);
    const std::vector<Field> changes = ChangedFields(limits_.Fields(), limits.Fields());
    if (!changes.empty()) InsertEvent(db_, {0, row.unix_ms, node_}, row_, "resize", changes);
  }
  limits_ = std::move(limits);
}

int64_t RunWriter::Follow(const StagedRow& row, const Sample& sample) {
  const int64_t unix_ms = row.unix_ms;
  int64_t from_ms = unix_ms - sample.interval_ms;
  const bool follows_on = version_ >= 0 && FollowsWithoutGap(last_ms_, {from_ms, unix_ms});
  if (follows_on) from_ms = last_ms_;
  const bool was_away = !follows_on && (switched_off_ || ended_);
  if (ended_) Resume();
  FollowLimits(row, from_ms, was_away);
  if (const double kills = sample.amounts.Get(Metric::kOomKills).value_or(0); kills > 0) {
    InsertEvent(db_, {0, unix_ms, node_}, row_, "oom_kill", {{"kills", kills}});
  }
  last_ms_ = unix_ms;
  switched_off_ = false;
  return from_ms;
}

void RunWriter::Finish() {
  // An exit code without a time tells that the run ended with its last row.
  const bool has_end =
      container_.ended_ms
          ? container_.ended_ms >= last_ms_
          : container_.ending.exit_code || container_.ending.stated_reason != EndReason::kUnknown;
  if (ended_ || (!has_end && !switched_off_)) return;
  EndRun(db_, node_, row_, std::max(last_ms_, container_.ended_ms.value_or(0)), container_.ending);
}

void EndRunWithoutNewRows(Connection& db, const StagedContainer& container) {
  if (!container.ended_ms) return;
  const Ending& ending = container.ending;
  const std::string& id = container.identity.container_id;
  if (container.limits_if_unsampled &&
      !db.Int("SELECT 1 FROM _container WHERE container_id = ?", id)) {
    InsertUnsampledRun(db, EnterNode(db, container.node), container.identity,
                       *container.limits_if_unsampled, {*container.ended_ms, *container.ended_ms});
  }
  struct {
    int64_t row, node, last_ms;
    bool has_ended;
  } held{};
  if (Cursor run = db.Query("SELECT c.id, node, last_ms, ended_ms IS NOT NULL FROM _container c"
                            " CROSS JOIN _container_total t ON t.id = c.id WHERE container_id = ?",
                            id);
      run.Next()) {
    held = {run.Int(0), run.Int(1), run.Int(2), run.Int(3) != 0};
  }
  if (held.row == 0 || *container.ended_ms < held.last_ms ||
      ReadEnding(db, held.row).reason() != EndReason::kUnknown) {
    return;
  }
  // Events of one time read in the order kill, exit.
  const bool is_new_kill =
      ending.oom_killed &&
      !db.Int("SELECT 1 FROM _event WHERE container = ? AND kind = 'oom_kill' AND +unix_ms >= ?",
              held.row, held.last_ms);
  if (is_new_kill) {
    const Limits limits =
        ReadLimits(db, held.row, LatestVersion(db, Subject::kContainer, held.row).value_or(0));
    InsertEvent(
        db, {0, held.last_ms, held.node}, held.row,
        OomEvent(id, {.memory_limit_bytes = limits.memory_bytes.own, .evidence = "runtime"}));
  }
  held.has_ended ? ReviseEnding(db, held.row, ending)
                 : EndRun(db, held.node, held.row, held.last_ms, ending);
  AddLateKills(db, held.row, is_new_kill ? 1 : 0, INT64_MAX);
}

void EndAbsentContainers(Connection& db, const std::set<int64_t>& nodes) {
  std::vector<std::array<int64_t, 3>> absent;
  // Containers need not be sampled in step, so one is absent only once its next sample was due.
  for (Cursor rows =
           db.Query("SELECT c.node, c.id, t.last_ms FROM _container c CROSS JOIN _container_total t"
                    " ON t.id = c.id WHERE c.ended_ms IS NULL AND t.last_ms + coalesce(lease_ms,"
                    " 0.95 * t.covered_ms / t.samples) < (SELECT max(to_ms) FROM _node_coverage "
                    "WHERE node = c.node)");
       rows.Next();) {
    if (nodes.contains(rows.Int(0))) absent.push_back({rows.Int(0), rows.Int(1), rows.Int(2)});
  }
  for (const auto& [node, container, last_ms] : absent) EndRun(db, node, container, last_ms, {});
}

}  // namespace headroom
