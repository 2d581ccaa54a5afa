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

}  // namespace

void BucketDelta::Add(Subject subject, int64_t member, const Summary& summary, const Window& seen) {
  const auto [entry, is_new] = members[static_cast<size_t>(subject)].try_emplace(member);
  Window& known = entry->second.seen;
  known = is_new ? seen
                 : Window{std::min(known.from_ms, seen.from_ms), std::max(known.to_ms, seen.to_ms)};
  entry->second.summary.Merge(summary);
}

void RollupWriter::Write(Tier tier, const BucketDelta& delta) {
  const int64_t end_ms = delta.bucket * SpanMs(tier);
  const bool bucket_is_new = db_.Run(
                                 "INSERT OR IGNORE INTO _bucket (span_ms, unix_ms, time)"
                                 " VALUES (?1, ?2, datetime(?2 / 1000, 'unixepoch'))",
                                 SpanMs(tier), end_ms) > 0;
  for (const Subject subject : kSubjects) MergeRows(subject, tier, delta, bucket_is_new);
  if (tier == Tier::kDay) {
    for (const auto& [container, member] :
         delta.members[static_cast<size_t>(Subject::kContainer)]) {
      AddToTotals(db_, Subject::kContainer, container, member.summary, member.seen);
    }
    return;
  }
  const Tier coarser = Coarser(tier);
  const int64_t bucket = BucketOf(coarser, end_ms);
  if (held_.contains(coarser) && held_.at(coarser).bucket != bucket) WriteHeld(coarser);
  BucketDelta& held = held_[coarser];
  held.bucket = bucket;
  for (const Subject subject : kSubjects) {
    for (const auto& [row, member] : delta.members[static_cast<size_t>(subject)]) {
      held.Add(subject, row, member.summary, member.seen);
    }
  }
}

void RollupWriter::WriteHeld(Tier tier) {
  if (const auto held = held_.extract(tier)) Write(tier, held.mapped());
}

void RollupWriter::Finish() {
  WriteHeld(Tier::kHour);
  WriteHeld(Tier::kDay);
  for (auto& [table, batch] : batches_) batch.Flush();
}

void RollupWriter::MergeRows(Subject subject, Tier tier, const BucketDelta& delta,
                             bool bucket_is_new) {
  const auto& changed = delta.members[static_cast<size_t>(subject)];
  if (changed.empty()) return;
  RollupBatch& batch = batches_.try_emplace({subject, tier}, db_, subject, tier).first->second;
  if (bucket_is_new) {
    for (const auto& [row, member] : changed) batch.Add(delta.bucket, row, member.summary);
    return;
  }
  batch.Flush();  // It may hold rows of this bucket.
  const int64_t first = RowId(delta.bucket, 0);
  const int64_t last = RowId(delta.bucket, kLastMember);
  const int64_t most_rows = kMostRewrittenPerChangedRow * std::ssize(changed);
  const bool rewrite =
      !db_.Int(fmt::format("SELECT id FROM {} WHERE id BETWEEN ? AND ? LIMIT 1 OFFSET ?",
                           SeriesTable(subject, tier)),
               first, last, most_rows);
  std::map<int64_t, Summary> rows;
  const auto load = [&](MemberRange range) {
    const auto keep = [&](int64_t row, const Summary& stored) { rows[row].Merge(stored); };
    ReadRollups(db_, subject, tier, delta.bucket, range, yardsticks_, keep);
    if (HasHistograms(tier)) ReadHistograms(db_, subject, tier, delta.bucket, range, keep);
  };
  if (rewrite) {
    load(AllMembers());
    constexpr std::string_view kDelete = "DELETE FROM {} WHERE id BETWEEN ? AND ?";
    db_.Run(fmt::format(kDelete, SeriesTable(subject, tier)), first, last);
    if (HasHistograms(tier))
      db_.Run(fmt::format(kDelete, HistogramTable(subject, tier)), first, last);
  }
  for (const auto& [row, member] : changed) {
    if (!rewrite) load({row, row});
    rows[row].Merge(member.summary);
  }
  for (const auto& [row, summary] : rows) batch.Add(delta.bucket, row, summary);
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
