#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/db/connection.h"
#include "schema/db/limits_row.h"
#include "schema/db/row_batch.h"
#include "schema/db/sample_row.h"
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

std::vector<std::string> RollupColumnsOf(const MetricInfo& info);

// Replaces the row, and its histograms in the tiers that have them.
void WriteRollup(Connection& db, Subject subject, Tier tier, int64_t bucket, int64_t series_id,
                 const Summary& summary);

struct RollupTable;

// The same for many rows, which are certain to be in the tables only after Flush.
class RollupBatch {
 public:
  RollupBatch(Connection& db, Subject subject, Tier tier);

  void Add(int64_t bucket, int64_t series_id, const Summary& summary);
  void Flush();

 private:
  Subject subject_;
  const RollupTable& table_;
  RowBatch rows_;
  std::optional<RowBatch> histograms_;
};

// Selects and decodes rollup rows. A few metrics are far cheaper to read than all.
class RollupDecoder {
 public:
  RollupDecoder(Subject subject, Tier tier, std::span<const MetricInfo> metrics,
                bool with_histograms);

  // Takes the first and the last row id. Its first column is the row id.
  [[nodiscard]] const std::string& sql() const { return sql_; }
  // Leaves the other metrics as they are. A relative metric is set only where the limits changed:
  // otherwise Summary::DeriveRelatives gives it.
  void Decode(const Cursor& row, Summary& summary) const;

 private:
  std::vector<MetricInfo> metrics_;
  bool with_histograms_;
  std::string sql_;
};

// Whole rows, with their histograms in the tiers that have them.
void ReadRollups(Connection& db, Subject subject, Tier tier, int64_t bucket, SeriesRange series_ids,
                 DenominatorCache& denominator_cache,
                 const std::function<void(int64_t series_id, Summary&)>& visit);

// The same decoding as SQL expressions over a row `r`, for all but the relative metrics.
std::string RollupMeanSql(const MetricInfo& info);
std::string RollupMaxSql(const MetricInfo& info);
std::string RollupTotalSql(const MetricInfo& info);

}  // namespace headroom
