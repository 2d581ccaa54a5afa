#include "recorder/ingest/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <tuple>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/prescan.h"
#include "recorder/ingest/run_writer.h"
#include "recorder/store/rollup_writer.h"
#include "schema/db/limits_row.h"
#include "schema/db/sample_row.h"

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
        samples_(db, Subject::kContainer),
        rollups_(db) {
    OpenRuns();
  }

  void Add(const StagedRow& row) {
    RunWriter* run = runs_[row.series].get();
    PrescannedSeries& series = prescanned_[row.series];
    if (run == nullptr || row.unix_ms <= series.held_to_ms) return;
    if (row.Has(Slot::kSwitchedOff)) {
      run->SwitchOff();
      return;
    }
    if (row.unix_ms != unix_ms_) WriteTicks();
    unix_ms_ = row.unix_ms;
    Sample sample = SampleOf(row, IntervalMs(row, series));
    if ((row.unix_ms - series.held_to_ms) * 4 < sample.interval_ms * 3 && series.held_to_ms >= 0)
      ++overlapping_rows_;
    series.held_to_ms = row.unix_ms;
    const int64_t from_ms = run->Follow(row, sample);
    Derive(sample, run->limits().denominators());
    // A late or early sample does not change the resolution, but a second in a row does.
    const bool odd =
        std::abs(sample.interval_ms - series.usual_interval_ms) * 4 > series.usual_interval_ms;
    const int64_t step_ms =
        odd && was_odd_[row.series] ? sample.interval_ms : series.usual_interval_ms;
    was_odd_[row.series] = odd;
    waiting_.push_back({run->node(), from_ms, step_ms, {run->row(), run->version(), sample}});
    if (row.Has(Slot::kStored)) return;
    ++result_.rows_added;
    result_.times = {result_.times ? result_.times->from_ms : row.unix_ms, row.unix_ms};
  }

  void Finish() {
    WriteTicks();
    WriteBucket();
    samples_.Flush();
    rollups_.Finish();
    for (const std::unique_ptr<RunWriter>& run : runs_) {
      if (run) run->Finish();
    }
    std::set<int64_t> nodes;
    for (const auto& [node, span] : coverage_) {
      AddCoverage(db_, node, span);
      if (!LatestVersion(db_, Subject::kNode, node)) InsertCapacity(db_, node, 0, 0, {});
      nodes.insert(node);
    }
    EndAbsentContainers(db_, nodes);
    if (overlapping_rows_ == 0) return;
    result_.notes.push_back(fmt::format(
        "{} rows cover some of the same time as the row before, which then counts twice: "
        "--interval and interval_s are the time from one row to the next",
        overlapping_rows_));
  }

 private:
  struct Waiting {
    int64_t node = 0;
    int64_t from_ms = 0;
    int64_t step_ms = 0;
    SampleRow row;
  };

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

  void WriteTicks() {
    if (waiting_.empty()) return;
    const int64_t bucket = BucketOf(Tier::kFiveMinutes, unix_ms_);
    if (bucket != delta_.bucket) WriteBucket();
    delta_.bucket = bucket;
    in_order_.clear();
    for (const Waiting& each : waiting_) in_order_.push_back(&each);
    std::ranges::sort(in_order_, {}, [](const Waiting* each) {
      return std::pair(each->node, each->row.series_id);
    });
    for (auto first = in_order_.begin(); first != in_order_.end();) {
      const auto last = std::find_if(first, in_order_.end(), [&](const Waiting* each) {
        return each->node != (*first)->node;
      });
      WriteTick({first, last});
      first = last;
    }
    waiting_.clear();
  }

  void WriteTick(std::span<const Waiting*> of_one_node) {
    const int64_t node = of_one_node.front()->node;
    Window span{unix_ms_, unix_ms_};
    int64_t interval_ms = 0;
    int64_t step_ms = 0;
    for (const Waiting* each : of_one_node) {
      span.from_ms = std::min(span.from_ms, each->from_ms);
      interval_ms = std::max(interval_ms, each->row.sample.interval_ms);
      step_ms = std::max(step_ms, each->step_ms);
    }
    db_.Run("INSERT INTO _tick (unix_ms, node, covered_ms, interval_ms) VALUES (?, ?, ?, ?)",
            unix_ms_, node, interval_ms, step_ms);
    const int64_t tick = db_.last_insert_id();
    for (const Waiting* each : of_one_node) {
      const SampleRow& row = each->row;
      samples_.Add(tick, row);
      auto& [summary, seen] =
          delta_.series[static_cast<size_t>(Subject::kContainer)][row.series_id];
      seen = {summary.samples == 0 ? unix_ms_ : seen.from_ms, unix_ms_};
      summary.Add(row.sample, row.version);
      summary.AddToHistograms(row.sample);
    }
    Window& covered = coverage_.try_emplace(node, span).first->second;
    if (span.from_ms > covered.to_ms) AddCoverage(db_, node, std::exchange(covered, span));
    covered = {std::min(covered.from_ms, span.from_ms), unix_ms_};
  }

  // Most series are in the next bucket too, so each keeps its place until it misses one.
  void WriteBucket() {
    auto& gains = delta_.series[static_cast<size_t>(Subject::kContainer)];
    std::erase_if(gains, [](const auto& entry) { return entry.second.summary.samples == 0; });
    if (!gains.empty()) rollups_.Add(delta_);
    for (auto& [row, gain] : gains) gain.summary.Clear();
  }

  Connection& db_;
  Staging& staging_;
  std::vector<PrescannedSeries> prescanned_;
  ImportResult& result_;
  std::vector<std::unique_ptr<RunWriter>> runs_;  // By series; null if it has nothing new.
  std::vector<bool> was_odd_;
  int64_t overlapping_rows_ = 0;
  int64_t unix_ms_ = 0;
  std::vector<Waiting> waiting_;  // The samples of that time.
  std::vector<const Waiting*> in_order_;
  SampleBatch samples_;
  BucketDelta delta_;
  RollupWriter rollups_;
  std::map<int64_t, Window> coverage_;  // Each node's latest span, which is not written yet.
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
  return result;
}

ImportResult WriteStaged(const std::filesystem::path& database, Staging& staging,
                         const ImportProgress& progress) {
  ImportResult result;
  WriteImport(database, [&](Connection& db) { result = LoadStaged(db, staging, progress); });
  return result;
}

}  // namespace headroom
