#include "recorder/ingest/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <tuple>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/node_loader.h"
#include "recorder/ingest/prescan.h"
#include "recorder/ingest/run_writer.h"
#include "recorder/ingest/tick_loader.h"
#include "schema/db/limits_row.h"

namespace headroom {
namespace {

class StagedLoader {
 public:
  StagedLoader(Connection& db, Staging& staging, std::vector<PrescannedSeries> prescanned,
               ImportResult& result)
      : db_(db),
        staging_(staging),
        prescanned_(std::move(prescanned)),
        result_(result),
        runs_(prescanned_.size()),
        was_odd_(prescanned_.size()),
        ticks_(db, Subject::kContainer, staging.is_summary) {
    OpenRuns();
  }

  void Add(const StagedRow& row) {
    RunWriter* run = runs_[row.series].get();
    PrescannedSeries& series = prescanned_[row.series];
    if (run == nullptr || IsHeld(row, series.held_to_ms)) return;
    if (!row.Has(Slot::kStored) &&
        Overlaps(series.held_at_other_times, {row.unix_ms - 1, row.unix_ms}))
      return;
    if (row.Has(Slot::kSwitchedOff)) {
      run->SwitchOff();
      return;
    }
    const Sample sample = SampleOf(row, IntervalMs(row, series));
    if ((row.unix_ms - series.held_to_ms) * 4 < sample.interval_ms * 3 && series.held_to_ms >= 0 &&
        !staging_.containers()[row.series].is_scraped() && !staging_.is_summary) {
      ++overlapping_rows_;
    }
    series.held_to_ms = row.unix_ms;
    const int64_t from_ms = run->Follow(row, sample);
    // A late or early sample does not change the resolution, but a second in a row does.
    const bool odd =
        std::abs(sample.interval_ms - series.usual_interval_ms) * 4 > series.usual_interval_ms;
    const int64_t step_ms = staging_.is_summary || (odd && was_odd_[row.series])
                                ? sample.interval_ms
                                : series.usual_interval_ms;
    was_odd_[row.series] = odd;
    ticks_.Add(row, {run->node(), from_ms, step_ms, {run->row(), run->version(), sample}},
               run->limits().denominators());
    if (row.Has(Slot::kStored)) return;
    ++result_.rows_added;
    result_.times = {result_.times ? result_.times->from_ms : row.unix_ms, row.unix_ms};
  }

  void Finish() {
    ticks_.Finish();
    for (size_t series = 0; series < runs_.size(); ++series) {
      runs_[series] ? runs_[series]->Finish()
                    : EndRunWithoutNewRows(db_, staging_.containers()[series]);
    }
    std::set<int64_t> nodes;
    for (const auto& [node, span] : ticks_.coverage()) nodes.insert(node);
    EndAbsentContainers(db_, nodes);
    if (overlapping_rows_ == 0) return;
    result_.notes.push_back(fmt::format(
        "{} rows cover some of the same time as the row before, which then counts twice: "
        "--interval and interval_s are the time from one row to the next",
        overlapping_rows_));
  }

 private:
  // In an order that does not depend on that of the input.
  void OpenRuns() {
    std::vector<size_t> order(runs_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t series) {
      const StagedContainer& container = staging_.containers()[series];
      return std::tie(container.node, prescanned_[series].first_ms, container.identity.name,
                      container.identity.container_id);
    });
    for (const size_t series : order) {
      if (!prescanned_[series].first_ms) continue;
      runs_[series] = std::make_unique<RunWriter>(db_, staging_, series);
      ++result_.containers;
    }
  }

  // The time since the row before, unless that is so long that rows are missing.
  static int64_t IntervalMs(const StagedRow& row, const PrescannedSeries& series) {
    if (const std::optional<double> given_ms = row.Get(Slot::kIntervalMs)) {
      return std::llround(*given_ms);
    }
    const int64_t step_ms = row.unix_ms - series.held_to_ms;
    return series.held_to_ms >= 0 && step_ms * 2 <= series.usual_interval_ms * 3
               ? step_ms
               : series.usual_interval_ms;
  }

  Connection& db_;
  Staging& staging_;
  std::vector<PrescannedSeries> prescanned_;
  ImportResult& result_;
  std::vector<std::unique_ptr<RunWriter>> runs_;  // By series; null if it has nothing new.
  std::vector<bool> was_odd_;
  int64_t overlapping_rows_ = 0;
  TickLoader ticks_;
};

}  // namespace

ImportResult LoadStaged(Connection& db, Staging& staging, const ImportProgress& progress) {
  ImportResult result{.notes = staging.notes};
  StagedLoader loader(db, staging, PrescanStaged(db, staging, progress, result), result);
  int64_t seen = 0;
  staging.rows().ForEach([&](const StagedRow& row) {
    if (++seen % 4096 == 0) {
      progress("writing", static_cast<double>(seen) / static_cast<double>(staging.rows().size()));
    }
    loader.Add(row);
  });
  loader.Finish();
  LoadStagedNodes(db, staging, result);
  // Every node has a capacity, if only an unknown one.
  std::vector<int64_t> bare_nodes;
  for (Cursor rows =
           db.Query("SELECT id FROM _node WHERE id NOT IN (SELECT node FROM _node_spell)");
       rows.Next();) {
    bare_nodes.push_back(rows.Int(0));
  }
  for (const int64_t node : bare_nodes) InsertCapacity(db, node, 0, 0, {});
  return result;
}

ImportResult WriteStaged(const std::filesystem::path& database, Staging& staging,
                         const ImportProgress& progress) {
  ImportResult result;
  WriteImport(database, [&](Connection& db) { result = LoadStaged(db, staging, progress); });
  return result;
}

}  // namespace headroom
