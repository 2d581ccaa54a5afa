#include "recorder/ingest/tick_loader.h"

#include <algorithm>
#include <utility>

#include "recorder/ingest/hour_summary.h"
#include "schema/db/coarse_samples.h"
#include "schema/db/layout.h"

namespace headroom {
namespace {

bool HasSeveralSamplesOfOne(Connection& db, int64_t bucket) {
  constexpr int64_t kSpanMs = SpanMs(Tier::kFiveMinutes);
  return db
      .Int(
          "SELECT 1 FROM _tick t CROSS JOIN _container_sample s"
          " ON s.id >= t.id << ?1 AND s.id < (t.id + 1) << ?1"
          " WHERE t.unix_ms > ?2 AND t.unix_ms <= ?3 GROUP BY s.id & ?4 HAVING count(*) > 1",
          kSeriesIdBits, (bucket - 1) * kSpanMs, bucket * kSpanMs, kLastSeriesId)
      .has_value();
}

}  // namespace

void TickLoader::Add(const StagedRow& staged, Entry entry, const Denominators& denominators) {
  if (staged.unix_ms != unix_ms_) {
    WriteTicks();
    const int64_t bucket = BucketOf(is_summary_ ? Tier::kHour : Tier::kFiveMinutes, staged.unix_ms);
    if (bucket != delta_.bucket) WriteBucket();
    delta_.bucket = bucket;
    unix_ms_ = staged.unix_ms;
  }
  SampleRow& row = entry.row;
  Derive(row.sample, denominators);
  if (!is_summary_) {
    waiting_.push_back(entry);
    return;
  }
  Summary& gain = GainOf(row.series_id);
  if (staged.Has(Slot::kSamples)) {
    const Summary hour = SummaryOfHour(staged, row.sample, row.version, denominators);
    entry.step_ms = hour.covered_ms / hour.samples;
    gain.Merge(hour);
  } else {
    gain.Add(row.sample, row.version);
    gain.AddToHistograms(row.sample);
  }
  Cover(entry.node, entry.from_ms);
  last_ticks_[entry.node] = {unix_ms_, entry.step_ms};
}

void TickLoader::Finish() {
  WriteTicks();
  WriteBucket();
  samples_.Flush();
  rollups_.Finish();
  for (const auto& [node, span] : coverage_) AddCoverage(db_, node, span);
}

Summary& TickLoader::GainOf(int64_t series_id) {
  auto& [summary, seen] = delta_.series[static_cast<size_t>(subject_)][series_id];
  seen = {summary.samples == 0 ? unix_ms_ : seen.from_ms, unix_ms_};
  return summary;
}

void TickLoader::Cover(int64_t node, int64_t from_ms) {
  const Window span{from_ms, unix_ms_};
  Window& covered = coverage_.try_emplace(node, span).first->second;
  if (span.from_ms > covered.to_ms) AddCoverage(db_, node, std::exchange(covered, span));
  covered = {std::min(covered.from_ms, span.from_ms), unix_ms_};
}

int64_t TickLoader::InsertTick(int64_t node, int64_t unix_ms, int64_t covered_ms, int64_t step_ms) {
  db_.Run("INSERT INTO _tick (unix_ms, node, covered_ms, interval_ms) VALUES (?, ?, ?, ?)", unix_ms,
          node, covered_ms, step_ms);
  return db_.last_insert_id();
}

void TickLoader::WriteTicks() {
  in_order_.clear();
  for (const Entry& each : waiting_) in_order_.push_back(&each);
  std::ranges::sort(in_order_, {},
                    [](const Entry* each) { return std::pair(each->node, each->row.series_id); });
  for (auto first = in_order_.begin(); first != in_order_.end();) {
    const auto last = std::find_if(first, in_order_.end(),
                                   [&](const Entry* each) { return each->node != (*first)->node; });
    WriteTick({first, last});
    first = last;
  }
  waiting_.clear();
}

void TickLoader::WriteTick(std::span<const Entry*> of_one_node) {
  const int64_t node = of_one_node.front()->node;
  int64_t from_ms = unix_ms_;
  int64_t interval_ms = 0;
  int64_t step_ms = 0;
  for (const Entry* each : of_one_node) {
    from_ms = std::min(from_ms, each->from_ms);
    interval_ms = std::max(interval_ms, each->row.sample.interval_ms);
    step_ms = std::max(step_ms, each->step_ms);
  }
  const int64_t tick = InsertTick(node, unix_ms_, interval_ms, step_ms);
  for (const Entry* each : of_one_node) {
    const SampleRow& row = each->row;
    samples_.Add(tick, row);
    Summary& gain = GainOf(row.series_id);
    gain.Add(row.sample, row.version);
    gain.AddToHistograms(row.sample);
  }
  Cover(node, from_ms);
}

// Most series are in the next bucket too, so each keeps its place until it misses one.
void TickLoader::WriteBucket() {
  auto& gains = delta_.series[static_cast<size_t>(subject_)];
  std::erase_if(gains, [](const auto& entry) { return entry.second.summary.samples == 0; });
  if (gains.empty()) return;
  is_summary_ ? rollups_.AddHourAlone(delta_) : WriteFiveMinutes();
  for (auto& [row, gain] : gains) gain.summary.Clear();
  // Readers take a file's newest time and its interval from the ticks, with or without samples.
  for (const auto& [node, last] : std::exchange(last_ticks_, {})) {
    InsertTick(node, last.unix_ms, last.step_ms, last.step_ms);
  }
}

void TickLoader::WriteFiveMinutes() {
  if (subject_ == Subject::kNode) {
    rollups_.Add(delta_);
    return;
  }
  const int64_t bucket = delta_.bucket;
  const std::optional<int64_t> slot = SampleSlotOf(db_, bucket);
  const bool is_coarse =
      std::ranges::all_of(delta_.series[static_cast<size_t>(subject_)],
                          [](const auto& entry) { return entry.second.summary.samples == 1; });
  if (slot == 0) {
    // The new samples are under the bucket's ticks, beside those of an earlier import.
    samples_.Flush();
    if (HasSeveralSamplesOfOne(db_, bucket)) RollUpCoarseSamples(db_, bucket);
    rollups_.AddCoarse(delta_);
  } else if (is_coarse && MayHoldCoarseSamples(db_, bucket)) {
    MarkCoarse(db_, bucket);
    rollups_.AddCoarse(delta_);
  } else {
    RollUpCoarseSamples(db_, bucket);
    rollups_.Add(delta_);
  }
}

}  // namespace headroom
