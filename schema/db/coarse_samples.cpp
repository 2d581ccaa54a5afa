#include "schema/db/coarse_samples.h"

#include <fmt/core.h>

#include <map>

#include "schema/db/layout.h"
#include "schema/db/limits_row.h"
#include "schema/db/rollup_row.h"

namespace headroom {
namespace {

constexpr int64_t kBucketMs = SpanMs(Tier::kFiveMinutes);
// Below every tick's id, and in the order of time, so that the copies fill their pages.
constexpr int64_t kFirstCoarseSlot = -(int64_t{1} << 32);

void SetSampleSlot(Connection& db, int64_t bucket, std::optional<int64_t> slot) {
  db.Run(
      "INSERT INTO _bucket (span_ms, unix_ms, time, sample_slot)"
      " VALUES (?1, ?2, datetime(?2 / 1000, 'unixepoch'), ?3)"
      " ON CONFLICT DO UPDATE SET sample_slot = ?3",
      kBucketMs, bucket * kBucketMs, slot);
}

}  // namespace

std::optional<int64_t> SampleSlotOf(Connection& db, int64_t bucket) {
  return db.Int("SELECT sample_slot FROM _bucket WHERE span_ms = ? AND unix_ms = ?", kBucketMs,
                bucket * kBucketMs);
}

std::vector<int64_t> CoarseSlotsOf(Connection& db, int64_t bucket) {
  std::vector<int64_t> slots;
  for (Cursor rows = db.Query(kCoarseSlotsSql, (bucket - 1) * kBucketMs, bucket * kBucketMs);
       rows.Next();) {
    slots.push_back(rows.Int(0));
  }
  return slots;
}

void SummarizeAlone(SampleRow& row, Summary& summary) {
  Derive(row.sample, {});
  summary.Clear();
  summary.Add(row.sample, row.version);
}

bool MayHoldCoarseSamples(Connection& db, int64_t bucket) {
  return !db.Int(
      "SELECT 1 FROM _container_rollup_5m WHERE id BETWEEN ? AND ? UNION ALL SELECT 1 FROM _bucket"
      " WHERE span_ms = ? AND unix_ms = ? AND (thinned_ms IS NOT NULL OR sample_slot < 0)",
      RowId(bucket, 0), RowId(bucket, kLastSeriesId), kBucketMs, bucket * kBucketMs);
}

void MarkCoarse(Connection& db, int64_t bucket) { SetSampleSlot(db, bucket, 0); }

void KeepCoarseSamples(Connection& db, int64_t unix_ms) {
  const int64_t bucket = BucketOf(Tier::kFiveMinutes, unix_ms);
  if (SampleSlotOf(db, bucket) != 0) return;
  std::map<int64_t, SampleRow> rows;
  for (const int64_t tick : CoarseSlotsOf(db, bucket)) {
    ReadSamples(db, Subject::kContainer, tick, AllSeries(),
                [&](const SampleRow& row) { rows[row.series_id] = row; });
  }
  SampleBatch copies(db, Subject::kContainer);
  for (const auto& [series_id, row] : rows) copies.Add(kFirstCoarseSlot + bucket, row);
  copies.Flush();
  SetSampleSlot(db, bucket, kFirstCoarseSlot + bucket);
}

void RollUpCoarseSamples(Connection& db, int64_t bucket) {
  const std::optional<int64_t> slot = SampleSlotOf(db, bucket);
  if (!slot) return;
  DenominatorCache denominator_cache(db);
  std::map<int64_t, Summary> rollups;
  for (const int64_t each : CoarseSlotsOf(db, bucket)) {
    ReadSamples(db, Subject::kContainer, each, AllSeries(), [&](SampleRow& row) {
      Derive(row.sample, denominator_cache.Of(Subject::kContainer, row.series_id, row.version));
      rollups[row.series_id].Add(row.sample, row.version);
    });
  }
  RollupBatch batch(db, Subject::kContainer, Tier::kFiveMinutes);
  for (const auto& [series_id, summary] : rollups) batch.Add(bucket, series_id, summary);
  batch.Flush();
  if (*slot < 0) {
    db.Run("DELETE FROM _container_sample WHERE id BETWEEN ? AND ?", RowId(*slot, 0),
           RowId(*slot, kLastSeriesId));
  }
  SetSampleSlot(db, bucket, std::nullopt);
}

}  // namespace headroom
