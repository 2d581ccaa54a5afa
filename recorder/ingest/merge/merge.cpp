#include "recorder/ingest/merge/merge.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/merge/samples.h"
#include "recorder/ingest/run_writer.h"
#include "recorder/store/packer.h"
#include "schema/db/coarse_samples.h"
#include "schema/db/layout.h"

namespace headroom {

Merge::Merge(Connection& db, ImportResult& result) : db_(db), result_(result) {
  // A merge adds samples first and rollups later, so no sample may count as a rollup meanwhile.
  int64_t after_ms = kAllTime.from_ms;
  while (const std::optional<int64_t> end_ms =
             db_.Int("SELECT unix_ms FROM _bucket WHERE span_ms = ? AND unix_ms > ?"
                     " AND sample_slot IS NOT NULL ORDER BY 1",
                     SpanMs(Tier::kFiveMinutes), after_ms)) {
    RollUpCoarseSamples(db_, BucketOf(Tier::kFiveMinutes, *end_ms));
    after_ms = *end_ms;
  }
}

void Merge::Add(Connection& source, const ImportProgress& progress) {
  std::map<int64_t, int64_t> held_to_ms;  // By node.
  for (Cursor names = source.Query("SELECT name FROM _node"); names.Next();) {
    Cursor held = db_.Query(
        "SELECT id, to_ms FROM _node CROSS JOIN _node_coverage ON node = id WHERE name = ?"
        " ORDER BY to_ms DESC LIMIT 1",
        names.Bytes(0));
    if (held.Next()) held_to_ms[held.Int(0)] = held.Int(1);
  }
  const MergedSeriesMap series = MergeSeries(source, db_, merged_runs_);
  for (const auto& [node, first_ms] : MergeSamples(source, db_, series, progress, result_)) {
    if (!held_to_ms.contains(node) || first_ms >= held_to_ms.at(node)) continue;
    int64_t& from_ms = out_of_order_from_ms_.try_emplace(node, first_ms).first->second;
    from_ms = std::min(from_ms, first_ms);
  }
  // A recorder's own file knows which of its containers run. Only its next file overrules it.
  for (const auto& [source_row, node] : series[static_cast<size_t>(Subject::kNode)]) {
    if (held_to_ms.contains(node.row) && !node.claim.owned.empty())
      extended_nodes_.insert(node.row);
  }
  for (const auto& [source_row, run] : series[static_cast<size_t>(Subject::kContainer)]) {
    if (!merged_runs_.insert(run.row).second) runs_in_several_files_.insert(run.row);
    if (run.is_new || !run.claim.owned.empty()) extended_runs_.insert(run.row);
  }
}

void Merge::Finish() {
  result_.containers = std::ssize(extended_runs_);
  PutTicksInOrder();
  // Each file has its own time for a run's start and exit, and an import may have ended a run that
  // a later import continues.
  for (const int64_t run : runs_in_several_files_) {
    db_.Run(
        "DELETE FROM _event WHERE container = ?1 AND kind IN ('start', 'exit') AND id IS NOT"
        " (SELECT id FROM _event WHERE container = ?1 AND kind = 'start' ORDER BY +unix_ms)"
        " AND id IS NOT (SELECT id FROM _event WHERE container = ?1 AND kind = 'exit'"
        " AND +unix_ms >= (SELECT ended_ms FROM _container WHERE id = ?1))",
        run);
  }
  EndAbsentContainers(db_, extended_nodes_);
}

// Queries take a container's highest tick for its latest.
void Merge::PutTicksInOrder() {
  if (out_of_order_from_ms_.empty()) return;
  UnpackAll(db_);
  std::vector<int64_t> ticks;
  for (Cursor rows = db_.Query("SELECT id, node, unix_ms FROM _tick ORDER BY unix_ms, id");
       rows.Next();) {
    const auto from_ms = out_of_order_from_ms_.find(rows.Int(1));
    if (from_ms != out_of_order_from_ms_.end() && rows.Int(2) >= from_ms->second) {
      ticks.push_back(rows.Int(0));
    }
  }
  int64_t next = db_.Int("SELECT max(id) FROM _tick").value_or(0);
  for (const int64_t tick : ticks) {
    db_.Run("UPDATE _tick SET id = ? WHERE id = ?", ++next, tick);
    for (const std::string& table :
         {SeriesTable(Subject::kContainer, Tier::kRaw), SeriesTable(Subject::kNode, Tier::kRaw),
          std::string("_process_list")}) {
      db_.Run(fmt::format("UPDATE {} SET id = id + ? WHERE id BETWEEN ? AND ?", table),
              RowId(next - tick, 0), RowId(tick, 0), RowId(tick, kLastSeriesId));
    }
  }
}

}  // namespace headroom
