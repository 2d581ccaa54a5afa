#include <fmt/core.h>

#include <algorithm>

#include "queries/read/file_reader.h"
#include "schema/db/ending_row.h"
#include "schema/db/json_columns.h"
#include "schema/db/layout.h"
#include "schema/db/limits_row.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

std::vector<int64_t> FirstColumnOf(Cursor rows) {
  std::vector<int64_t> values;
  while (rows.Next()) values.push_back(rows.Int(0));
  return values;
}

}  // namespace

const std::map<int64_t, StoredNode>& FileReader::Nodes() {
  if (nodes_) return *nodes_;
  std::map<int64_t, StoredNode> nodes;
  for (Cursor rows = db().Query("SELECT id, name FROM _node"); rows.Next();) {
    nodes[rows.Int(0)] = {.row = rows.Int(0), .name = rows.Text(1), .interval_ms = interval_ms()};
  }
  for (Cursor rows = db().Query("SELECT node, spell, from_ms FROM _node_spell ORDER BY 1, 2");
       rows.Next();) {
    nodes.at(rows.Int(0))
        .capacities.push_back(
            {rows.Int(1),
             {rows.Int(2), INT64_MAX},
             std::make_shared<const Capacity>(ReadCapacity(db(), rows.Int(0), rows.Int(1)))});
  }
  for (Cursor rows = db().Query("SELECT node, from_ms, to_ms FROM _node_coverage UNION ALL SELECT"
                                " node, unix_ms - covered_ms, unix_ms FROM _tick WHERE id > ?",
                                rolled_tick_);
       rows.Next();) {
    nodes.at(rows.Int(0)).sampled.push_back({rows.Int(1), rows.Int(2)});
  }
  for (const int64_t row :
       FirstColumnOf(db().Query("SELECT id & ?1 FROM _node_rollup_1d UNION"
                                " SELECT id & ?1 FROM _node_sample WHERE id >= ?2",
                                kLastSeriesId, RowId(rolled_tick_ + 1, 0)))) {
    nodes.at(row).has_samples = true;
  }
  // The nodes of a merge or an import may each have an interval of their own.
  if (is_imported_ && nodes.size() > 1) {
    for (Cursor rows = db().Query("SELECT node, interval_ms, max(unix_ms) FROM _tick WHERE unix_ms"
                                  " IN (SELECT max(to_ms) FROM _node_coverage GROUP BY node)"
                                  " GROUP BY node");
         rows.Next();) {
      nodes.at(rows.Int(0)).interval_ms = rows.Int(1);
    }
  }
  for (auto& [row, node] : nodes) {
    node.sampled = Union(std::move(node.sampled));
    if (!node.sampled.empty()) node.newest_ms = std::min(node.sampled.back().to_ms, newest_ms());
  }
  return nodes_.emplace(std::move(nodes));
}

const StoredNode& FileReader::NodeAt(int64_t row) { return Nodes().at(row); }

std::vector<int64_t> FileReader::RunsIn(const Window& window) {
  Connection& connection = db();
  // After a step of the clock, a run can have samples before its start or after its end. The daily
  // rollups and the totals show those that are rolled up, and the others are in the last minutes.
  Window lived = window;
  if (unrolled_times_ && OverlapMs(*unrolled_times_, window) > 0) {
    lived = {std::min(lived.from_ms, unrolled_times_->from_ms),
             std::max(lived.to_ms, unrolled_times_->to_ms)};
  }
  const auto day_of = [](int64_t unix_ms) {
    return BucketOf(Tier::kDay, std::clamp<int64_t>(unix_ms, 0, 100'000 * kDayMs));
  };
  return FirstColumnOf(connection.Query(
      "SELECT id FROM _container WHERE (ended_ms IS NULL OR ended_ms >= ?1) AND started_ms <= ?2"
      " UNION SELECT id FROM _container_total WHERE last_ms > ?3 AND first_ms <= ?4"
      " AND id IN (SELECT id & ?7 FROM _container_rollup_1d WHERE id BETWEEN ?5 AND ?6) ORDER BY 1",
      lived.from_ms, lived.to_ms, window.from_ms, window.to_ms,
      RowId(day_of(window.from_ms + 1), 0), RowId(day_of(window.to_ms), kLastSeriesId),
      kLastSeriesId));
}

std::vector<int64_t> FileReader::RunsWithEventsIn(const Window& window,
                                                  std::span<const std::string> kinds) {
  return FirstColumnOf(
      db().Query("SELECT DISTINCT +container FROM _event WHERE unix_ms > ?1 AND unix_ms <= ?2"
                 " AND +container IS NOT NULL AND (?3 = '' OR instr(?3, kind)) ORDER BY 1",
                 window.from_ms, window.to_ms, Join(kinds, " ")));
}

std::optional<int64_t> FileReader::FindRun(const std::string& container_id) {
  return db().Int("SELECT id FROM _container WHERE container_id = ?", container_id);
}

void FileReader::VisitRunNames(const std::function<void(const RunNames&)>& visit) {
  for (Cursor row = db().Query("SELECT id, name, workload, container_id, runtime_id, labels FROM "
                               "_container ORDER BY 1");
       row.Next();) {
    visit({row.Int(0), row.Bytes(1), row.Bytes(2), row.Bytes(3), row.Bytes(4), row.Bytes(5)});
  }
}

Container FileReader::ReadContainer(int64_t row) {
  enum Column : uint8_t {
    kId,
    kParentId,
    kName,
    kWorkload,
    kRuntime,
    kRuntimeId,
    kCgroup,
    kImage,
    kMemoryBasis,
    kLabels,
    kPid,
    kStarted,
    kRestarts,
    kNode,
    kEnded,
    kEnding
  };
  static const std::string sql = fmt::format(
      "SELECT container_id, parent_id, name, workload, runtime, runtime_id, cgroup, image,"
      " memory_basis, labels, pid, started_ms, restart_count, node, ended_ms, {}"
      " FROM _container c WHERE id = ?",
      EndingColumns());
  Cursor run = db().Query(sql, row);
  if (!run.Next()) return {};
  Labels labels = LabelsFromJson(run.Bytes(kLabels));
  const StoredNode& node = NodeAt(run.Int(kNode));
  std::string partition = labels.contains("partition") ? labels.at("partition") : node.partition();
  return {.identity = {run.Text(kId), run.Text(kParentId), run.Text(kName), run.Text(kWorkload),
                       run.Text(kRuntime), run.Text(kRuntimeId), run.Text(kCgroup),
                       run.Text(kImage), run.Text(kMemoryBasis), std::move(labels),
                       run.MaybeInt(kPid), run.Int(kStarted), run.MaybeInt(kRestarts)},
          .node = node.name,
          .partition = std::move(partition),
          .ended_ms = run.MaybeInt(kEnded),
          .ending = EndingAt(run, kEnding)};
}

StoredSeries FileReader::ReadRunSeries(int64_t row) {
  enum Column : uint8_t { kNode, kEnded, kHeard, kLease, kFirst, kLast, kMeanInterval };
  Cursor run = db().Query(
      "SELECT node, ended_ms, heard_ms, lease_ms, first_ms, last_ms, covered_ms / samples"
      " FROM _container LEFT JOIN _container_total USING (id) WHERE id = ?",
      row);
  if (!run.Next()) throw StorageError(StorageError::Cause::kCorrupt, "a run's row is missing");
  const StoredNode& node = NodeAt(run.Int(kNode));
  StoredSeries series{.row = row, .node = &node, .is_open = !run.MaybeInt(kEnded)};
  static const std::string limits_sql = fmt::format(
      "SELECT spell, from_ms, to_ms, {} FROM _container_spell l WHERE container = ? ORDER BY 1",
      LimitsColumns());
  for (Cursor version = db().Query(limits_sql, row); version.Next();) {
    series.limits.push_back({version.Int(0),
                             {version.Int(1), version.MaybeInt(2).value_or(INT64_MAX)},
                             Interned(LimitsAt(version, 3))});
  }
  const int64_t limited_from_ms = series.limits.empty() ? 0 : series.limits.front().valid.from_ms;
  series.extent = {limited_from_ms, run.Int(kLast)};
  if (const std::optional<int64_t> first_ms = run.MaybeInt(kFirst)) {
    series.is_unsampled = !run.MaybeInt(kMeanInterval);
    series.extent.from_ms = FirstSampleStartMs(*first_ms, run.Int(kMeanInterval), limited_from_ms);
  }
  // The totals lack the ticks that are not rolled up. A recorder samples all its runs at each tick.
  if (unrolled_times_) {
    const int64_t open_to_ms =
        run.MaybeInt(kHeard).value_or(recorder_tick_ ? recorder_tick_->unix_ms : node.newest_ms);
    series.extent.to_ms = std::max(series.extent.to_ms, run.MaybeInt(kEnded).value_or(open_to_ms));
  }
  series.stands_ms = run.MaybeInt(kLease).value_or(
      std::max(node.interval_ms, is_imported_ ? run.Int(kMeanInterval) : 0) + kTickDelayMs);
  return series;
}

std::shared_ptr<const Limits> FileReader::Interned(Limits limits) {
  std::shared_ptr<const Limits>& kept = interned_limits_[{
      limits.Claimed().memory_bytes.value_or(-1), limits.Claimed().vcores.value_or(-1)}];
  if (!kept || *kept != limits) kept = std::make_shared<const Limits>(std::move(limits));
  return kept;
}

Limits FileReader::ReadLimits(int64_t row, int64_t version) {
  return headroom::ReadLimits(db(), row, version);
}

std::optional<Window> FileReader::LivesOfRuns(int64_t alive_ms) {
  Cursor row = db().Query(
      "SELECT min(started_ms), max(coalesce(ended_ms, ?)) FROM _container"
      " WHERE ended_ms IS NULL OR ended_ms >= ?",
      newest_ms(), alive_ms);
  row.Next();
  return row.MaybeInt(0) ? std::optional(Window{row.Int(0), row.Int(1)}) : std::nullopt;
}

std::map<std::string, Outcomes> FileReader::CountOutcomes() {
  std::map<std::string, Outcomes> by_node;
  for (Cursor row = db().Query(
           "SELECT node, count(*), total(NOT killed AND exit_code = 0),"
           " total(NOT killed AND exit_code > 0), total(killed) FROM"
           " (SELECT node, exit_code, oom_killed OR exit_code < 0 OR exit_code IN (137, 143) AS"
           "  killed FROM _container c WHERE labels ->> 'container' IS NOT 'POD' AND"
           "  (runtime IS NOT 'systemd' OR EXISTS (SELECT 1 FROM"
           "  _container_spell WHERE container = c.id AND allocation_basis != 'none')))"
           " GROUP BY 1");
       row.Next();) {
    by_node[NodeAt(row.Int(0)).name] = {row.Int(1), row.Int(2), row.Int(3), row.Int(4)};
  }
  return by_node;
}

void FileReader::VisitEvents(const Window& window, std::span<const std::string> kinds,
                             const std::function<void(StoredEvent&)>& visit) {
  for (Cursor row = db().Query("SELECT unix_ms, kind, node, container, detail FROM _event"
                               " WHERE unix_ms > ? AND unix_ms <= ? ORDER BY unix_ms, id",
                               window.from_ms, window.to_ms);
       row.Next();) {
    if (!kinds.empty() && std::ranges::count(kinds, row.Bytes(1)) == 0) continue;
    StoredEvent event{row.Int(0), row.Text(1), &NodeAt(row.Int(2)), row.MaybeInt(3), row.Text(4)};
    visit(event);
  }
}

std::vector<ReservationPeriod> FileReader::ReadReservations(const Window& window) {
  enum Column : uint8_t { kUid, kName, kWorkload, kLabels, kNode, kFrom, kTo, kMemory, kCpu };
  std::vector<ReservationPeriod> periods;
  if (!has_reservations_) return periods;
  for (Cursor row = db().Query(
           "SELECT pod_uid, name, workload, labels, node, from_ms, to_ms, memory_bytes, cpu_cores"
           " FROM _reservation WHERE (to_ms IS NULL OR to_ms >= ?) AND from_ms < ? ORDER BY "
           "from_ms",
           window.from_ms, window.to_ms);
       row.Next();) {
    const StoredNode& node = NodeAt(row.Int(kNode));
    periods.push_back({.pod = {.identity = {.container_id = row.Text(kUid),
                                            .name = row.Text(kName),
                                            .workload = row.Text(kWorkload),
                                            .runtime = "kubernetes",
                                            .labels = LabelsFromJson(row.Bytes(kLabels))},
                               .node = node.name,
                               .partition = node.partition()},
                       .node = &node,
                       .valid = {row.Int(kFrom), row.MaybeInt(kTo).value_or(INT64_MAX)},
                       .limits = {.requests = {row.MaybeReal(kMemory), row.MaybeReal(kCpu)}}});
  }
  return periods;
}

}  // namespace headroom
