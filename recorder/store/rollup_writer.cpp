#include "recorder/store/rollup_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/db/layout.h"
#include "schema/db/totals_row.h"

namespace headroom {
namespace {

// Rows that grow in place split their pages and leave them part empty. Rewriting a bucket in order
// packs it again, which is worth it unless most of its rows belong to containers that have ended.
constexpr int64_t kMostRewrittenPerChangedRow = 3;

// Its histograms wait encoded, in a fifth of the memory.
struct StoredRollup {
  Summary summary;
  std::array<std::string, kDistributedMetrics.size()> histograms;
};

}  // namespace

void BucketDelta::Add(const BucketDelta& later) {
  for (size_t subject = 0; subject < series.size(); ++subject) {
    for (const auto& [row, gain] : later.series[subject]) {
      const auto [entry, is_new] = series[subject].try_emplace(row, gain);
      if (is_new) continue;
      auto& [summary, seen] = entry->second;
      seen = {std::min(seen.from_ms, gain.seen.from_ms), std::max(seen.to_ms, gain.seen.to_ms)};
      summary.Merge(gain.summary);
    }
  }
}

void BucketDelta::Absorb(BucketDelta later) {
  for (size_t subject = 0; subject < series.size(); ++subject) {
    series[subject].merge(later.series[subject]);
  }
  Add(later);
}

void RollupWriter::Add(const BucketDelta& five_minutes) {
  Write(Tier::kFiveMinutes, five_minutes);
  AddCoarse(five_minutes);
}

void RollupWriter::AddCoarse(const BucketDelta& five_minutes) {
  Held(Tier::kHour, five_minutes.bucket).Add(five_minutes);
}

void RollupWriter::Absorb(BucketDelta five_minutes) {
  Write(Tier::kFiveMinutes, five_minutes);
  BucketDelta& hour = Held(Tier::kHour, five_minutes.bucket);
  hour.Absorb(std::move(five_minutes));
}

void RollupWriter::AddHourAlone(const BucketDelta& hour) {
  Write(Tier::kHour, hour);
  db_.Run("UPDATE _bucket SET thinned_ms = unix_ms WHERE span_ms = ? AND unix_ms = ?", kHourMs,
          hour.bucket * kHourMs);
  Held(Tier::kDay, hour.bucket).Add(hour);
}

void RollupWriter::Write(Tier tier, const BucketDelta& delta) {
  const bool bucket_is_new = db_.Run(
                                 "INSERT OR IGNORE INTO _bucket (span_ms, unix_ms, time)"
                                 " VALUES (?1, ?2, datetime(?2 / 1000, 'unixepoch'))",
                                 SpanMs(tier), delta.bucket * SpanMs(tier)) > 0;
  for (const Subject subject : kSubjects) MergeRows(subject, tier, delta, bucket_is_new);
}

BucketDelta& RollupWriter::Held(Tier tier, int64_t finer_bucket) {
  const int64_t bucket = BucketOf(tier, finer_bucket * SpanMs(Finer(tier)));
  if (held_.contains(tier) && held_.at(tier).bucket != bucket) WriteHeld(tier);
  BucketDelta& held = held_[tier];
  held.bucket = bucket;
  return held;
}

void RollupWriter::WriteHeld(Tier tier) {
  const auto held = held_.extract(tier);
  if (!held) return;
  BucketDelta& delta = held.mapped();
  Write(tier, delta);
  if (tier == Tier::kHour) {
    BucketDelta& day = Held(Tier::kDay, delta.bucket);
    day.Absorb(std::move(delta));
    return;
  }
  for (const auto& [container, gain] : delta.series[static_cast<size_t>(Subject::kContainer)]) {
    AddToTotals(db_, Subject::kContainer, container, gain.summary, gain.seen);
  }
}

void RollupWriter::Finish() {
  WriteHeld(Tier::kHour);
  WriteHeld(Tier::kDay);
  for (auto& [table, batch] : batches_) batch.Flush();
}

void RollupWriter::MergeRows(Subject subject, Tier tier, const BucketDelta& delta,
                             bool bucket_is_new) {
  const auto& changed = delta.series[static_cast<size_t>(subject)];
  if (changed.empty()) return;
  RollupBatch& batch = batches_.try_emplace({subject, tier}, db_, subject, tier).first->second;
  if (bucket_is_new) {
    for (const auto& [row, gain] : changed) batch.Add(delta.bucket, row, gain.summary);
    return;
  }
  batch.Flush();  // It may hold rows of this bucket.
  const int64_t first = RowId(delta.bucket, 0);
  const int64_t last = RowId(delta.bucket, kLastSeriesId);
  const int64_t most_rows = kMostRewrittenPerChangedRow * std::ssize(changed);
  const bool rewrite =
      !db_.Int(fmt::format("SELECT id FROM {} WHERE id BETWEEN ? AND ? LIMIT 1 OFFSET ?",
                           SeriesTable(subject, tier)),
               first, last, most_rows);
  std::map<int64_t, StoredRollup> rows;
  const auto load = [&](SeriesRange range) {
    ReadRollups(db_, subject, tier, delta.bucket, range, denominator_cache_,
                [&](int64_t row, Summary& stored) {
                  StoredRollup& kept = rows[row];
                  std::ranges::transform(std::exchange(stored.histograms, {}),
                                         kept.histograms.begin(), &Histogram::Encode);
                  kept.summary = stored;
                });
  };
  if (rewrite) {
    load(AllSeries());
    constexpr std::string_view kDelete = "DELETE FROM {} WHERE id BETWEEN ? AND ?";
    db_.Run(fmt::format(kDelete, SeriesTable(subject, tier)), first, last);
    if (HasHistograms(tier))
      db_.Run(fmt::format(kDelete, HistogramTable(subject, tier)), first, last);
  }
  for (const auto& [row, gain] : changed) {
    if (!rewrite) load({row, row});
    rows.try_emplace(row);
  }
  while (!rows.empty()) {
    const auto entry = rows.extract(rows.begin());
    auto& [summary, histograms] = entry.mapped();
    std::ranges::transform(histograms, summary.histograms.begin(), Histogram::Decode);
    if (const auto gain = changed.find(entry.key()); gain != changed.end()) {
      summary.Merge(gain->second.summary);
    }
    batch.Add(delta.bucket, entry.key(), summary);
  }
}

void AddCoverage(Connection& db, int64_t node, Window span) {
  for (Cursor touched =
           db.Query("DELETE FROM _node_coverage WHERE node = ? AND to_ms >= ? AND from_ms <= ?"
                    " RETURNING from_ms, to_ms",
                    node, span.from_ms - kCoverageToleranceMs, span.to_ms + kCoverageToleranceMs);
       touched.Next();) {
    span = {std::min(span.from_ms, touched.Int(0)), std::max(span.to_ms, touched.Int(1))};
  }
  db.Run("INSERT INTO _node_coverage VALUES (?, ?, ?)", node, span.to_ms, span.from_ms);
}

}  // namespace headroom
