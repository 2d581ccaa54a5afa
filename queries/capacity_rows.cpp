#include "queries/capacity_rows.h"

#include <fmt/core.h>

#include "schema/db/layout.h"
#include "schema/db/rollup_row.h"
#include "schema/db/sample_row.h"

namespace headroom {
namespace {

using UseRowVisitor = std::function<void(const UseRow&)>;

void UseRowsOfTicks(Connection& db, Cursor ticks, const UseRowVisitor& visit) {
  while (ticks.Next()) {
    const int64_t unix_ms = ticks.Int(1);
    ReadSamples(db, Subject::kContainer, ticks.Int(0), AllMembers(), [&](const SampleRow& row) {
      const Sample& sample = row.sample;
      UseRow use_row{
          .member = row.member,
          .spell = row.spell,
          .span = {unix_ms - sample.interval_ms, unix_ms},
          .covered_ms = static_cast<double>(sample.interval_ms),
          .periods = sample.amounts.Get(Metric::kCpuPeriods).value_or(0),
          .throttled_periods = sample.amounts.Get(Metric::kCpuThrottledPeriods).value_or(0),
          .oom_kills = sample.amounts.Get(Metric::kOomKills).value_or(0)};
      for (const Resource resource : kResources) {
        if (const std::optional<double> amount = sample.Value(UseMetric(resource))) {
          use_row.use[resource] = {use_row.covered_ms, *amount, *amount};
        }
      }
      visit(use_row);
    });
  }
}

std::string UseRowSql(Tier tier) {
  const MetricInfo& memory = Info(Metric::kMemory);
  const MetricInfo& cpu = Info(Metric::kCpu);
  const auto if_irregular = [](const std::string& path) {
    return fmt::format("CASE WHEN r.irregular NOTNULL THEN r.irregular ->> '$.{}' END", path);
  };
  return fmt::format(
      "SELECT r.id, r.spell, r.covered_ms, r.irregular NOTNULL, {}, {}, {}, {}, {}, {}, {}, {}, {},"
      " {} FROM {} r WHERE r.id BETWEEN ? AND ?",
      RollupMeanSql(memory), RollupMaxSql(memory), if_irregular(std::string(memory.column)),
      RollupMeanSql(cpu), RollupMaxSql(cpu), if_irregular(std::string(cpu.column)),
      if_irregular(fmt::format("{}[3]", Info(Metric::kMemoryUsedRatio).column)),
      RollupTotalSql(Info(Metric::kCpuPeriods)), RollupTotalSql(Info(Metric::kCpuThrottledPeriods)),
      RollupTotalSql(Info(Metric::kOomKills)), SeriesTable(Subject::kContainer, tier));
}

void UseRowsOfBuckets(Connection& db, const Piece& piece, const UseRowVisitor& visit) {
  const int64_t span_ms = SpanMs(piece.tier);
  for (Cursor row =
           db.Query(UseRowSql(piece.tier), RowId(BucketOf(piece.tier, piece.window.from_ms) + 1, 0),
                    RowId(BucketOf(piece.tier, piece.window.to_ms), kLastMember));
       row.Next();) {
    const int64_t id = row.Int(0);
    const int64_t end_ms = SlotOf(id) * span_ms;
    UseRow use_row{.member = MemberOf(id),
                   .spell = row.Int(1),
                   .span = {end_ms - span_ms, end_ms},
                   .covered_ms = static_cast<double>(row.Int(2))};
    const bool irregular = row.Int(3) != 0;
    const auto use_at = [&](int column) -> UseRow::Use {
      const std::optional<double> mean = row.MaybeReal(column);
      if (!mean) return {};
      return {
          irregular ? row.MaybeReal(column + 2).value_or(use_row.covered_ms) : use_row.covered_ms,
          *mean, row.MaybeReal(column + 1).value_or(*mean)};
    };
    use_row.use = {use_at(4), use_at(7)};
    if (irregular) use_row.mixed_memory_ratio = row.MaybeReal(10);
    use_row.periods = row.MaybeReal(11).value_or(0);
    if (use_row.periods > 0) use_row.throttled_periods = row.MaybeReal(12).value_or(0);
    use_row.oom_kills = row.MaybeReal(13).value_or(0);
    visit(use_row);
  }
}

}  // namespace

void ScanUseRows(Recording& recording, const Plan& plan, const UseRowVisitor& visit) {
  Connection& db = recording.db;
  for (const Piece& piece : plan.pieces) {
    const auto [from_ms, to_ms] = piece.window;
    if (piece.tier == Tier::kRaw) {
      UseRowsOfTicks(
          db,
          db.Query("SELECT id, unix_ms FROM _tick WHERE unix_ms > ? AND unix_ms <= ? ORDER BY 2",
                   from_ms, to_ms),
          visit);
      continue;
    }
    UseRowsOfBuckets(db, piece, visit);
    UseRowsOfTicks(
        db,
        db.Query("SELECT id, unix_ms FROM _tick WHERE id > ? AND +unix_ms > ? AND +unix_ms <= ?",
                 recording.rolled_tick, from_ms, to_ms),
        visit);
  }
}

}  // namespace headroom
