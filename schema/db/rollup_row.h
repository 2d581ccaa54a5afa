#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "schema/db/connection.h"
#include "schema/db/row_batch.h"
#include "schema/db/sample_row.h"
#include "schema/db/spells.h"
#include "schema/model/summary.h"
#include "schema/model/tier.h"

namespace headroom {

// A Summary as a row of a rollup table. The columns lose nothing, yet are mostly small integers:
//   X_max, X_min    for a rate, amounts per `step_ms`, which is the samples' usual interval.
//   odd_ms          what `covered_ms` has beyond `samples` such steps.
//   X_range         a gauge's minimum is near its maximum, so it has their distance instead.
//   X_sum           a rate's or count's amount; a gauge's integral above its minimum; otherwise the
//                   integral.
//   irregular       JSON, mostly NULL. {"X": ms} where X was known for only part of `covered_ms`;
//                   {"mixed": true, "X": [ms, sum, min, max]} for the relative metrics where the
//                   limits changed. Otherwise those follow from the limits of `spell`.

// Replaces the row, and its histograms in the tiers that have them.
void WriteRollup(Connection& db, Subject subject, Tier tier, int64_t bucket, int64_t member,
                 const Summary& summary);

struct RollupTable;

// The same for many rows, which are certain to be in the tables only after Flush.
class RollupBatch {
 public:
  RollupBatch(Connection& db, Subject subject, Tier tier);

  void Add(int64_t bucket, int64_t member, const Summary& summary);
  void Flush();

 private:
  Subject subject_;
  const RollupTable& table_;
  RowBatch rows_;
  std::optional<RowBatch> histograms_;
};

// The summaries come without histograms.
void ReadRollups(Connection& db, Subject subject, Tier tier, int64_t bucket, MemberRange members,
                 Yardsticks& yardsticks,
                 const std::function<void(int64_t member, Summary&)>& visit);
// A few metrics in a run of buckets, which is far cheaper than all of them. The summaries hold
// nothing else, and a relative metric only where the limits changed. With several buckets,
// `members` must be all.
void ReadRollupParts(
    Connection& db, Subject subject, Tier tier, const Window& buckets, MemberRange members,
    std::span<const Metric> metrics,
    const std::function<void(int64_t member, int64_t end_ms, const Summary&)>& visit);
// The summaries hold nothing but histograms.
void ReadHistograms(Connection& db, Subject subject, Tier tier, int64_t bucket, MemberRange members,
                    const std::function<void(int64_t member, Summary&)>& visit);

// The same decoding as SQL expressions over a row `r`, for all but the relative metrics.
std::string RollupMeanSql(const MetricInfo& info);
std::string RollupMaxSql(const MetricInfo& info);
std::string RollupTotalSql(const MetricInfo& info);

}  // namespace headroom
