#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "schema/db/limits_row.h"
#include "schema/db/rollup_row.h"
#include "schema/model/summary.h"
#include "schema/model/tier.h"

namespace headroom {

// Samples that fall in one bucket and are not in its rows yet.
struct BucketDelta {
  struct Series {
    Summary summary;
    Window seen;  // The times of its first and last sample.
  };

  int64_t bucket = 0;
  std::array<std::map<int64_t, Series>, kSubjects.size()> series;  // By subject, then row id.

  void Add(const BucketDelta& later);
  // The same without copies, since a delta of a thousand containers takes megabytes.
  void Absorb(BucketDelta later);
  [[nodiscard]] int64_t rows() const { return std::ssize(series[0]) + std::ssize(series[1]); }
};

// Merges five-minute deltas into all rollup tiers and the lifetime totals, within the caller's
// transaction. Consecutive deltas of one hour or day are written to that tier once.
class RollupWriter {
 public:
  explicit RollupWriter(Connection& db) : db_(db), denominator_cache_(db) {}

  void Add(const BucketDelta& five_minutes);
  void Absorb(BucketDelta five_minutes);
  // Five minutes whose own tier needs no rows, since their samples serve as those.
  void AddCoarse(const BucketDelta& five_minutes);
  // An hour that has no finer rows, as if those had expired.
  void AddHourAlone(const BucketDelta& hour);
  // Writes all that is still held, without which any tier may lack rows.
  void Finish();

 private:
  void Write(Tier tier, const BucketDelta& delta);
  // Where a delta of the next finer tier goes.
  BucketDelta& Held(Tier tier, int64_t finer_bucket);
  void WriteHeld(Tier tier);
  void MergeRows(Subject subject, Tier tier, const BucketDelta& delta, bool bucket_is_new);

  Connection& db_;
  DenominatorCache denominator_cache_;
  std::map<Tier, BucketDelta> held_;
  std::map<std::pair<Subject, Tier>, RollupBatch> batches_;
};

// Notes that a node was being sampled, joining the span to those that it touches.
void AddCoverage(Connection& db, int64_t node, Window span);

}  // namespace headroom
