#include "schema/db/totals_row.h"

#include <fmt/core.h>

#include <vector>

#include "schema/db/layout.h"

namespace headroom {
namespace {

struct TotalsTable {
  std::vector<MetricInfo> metrics;
  std::string upsert_sql;
  std::string select_sql;
};

TotalsTable DescribeTotalsTable(Subject subject) {
  TotalsTable table;
  std::string columns;
  std::string updates;
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (!HasLifetimeTotal(info)) continue;
    table.metrics.push_back(info);
    columns += fmt::format(", {}", info.column);
    updates += fmt::format(", {0} = coalesce({0} + excluded.{0}, {0}, excluded.{0})", info.column);
  }
  for (const std::string_view column : {"max_memory_bytes", "max_peak_bytes"}) {
    updates += fmt::format(", {0} = coalesce(max({0}, excluded.{0}), {0}, excluded.{0})", column);
  }
  table.upsert_sql = fmt::format(
      "INSERT INTO _{}_total (id, first_ms, last_ms, samples, covered_ms, max_memory_bytes,"
      " max_peak_bytes{}) VALUES (?, ?, ?, ?, ?, ?, ?, {}) ON CONFLICT DO UPDATE SET"
      " first_ms = min(first_ms, excluded.first_ms), last_ms = max(last_ms, excluded.last_ms),"
      " samples = samples + excluded.samples, covered_ms = covered_ms + excluded.covered_ms{}",
      SubjectName(subject), columns, Placeholders(table.metrics.size()), updates);
  table.select_sql =
      fmt::format("SELECT first_ms{} FROM _{}_total WHERE id = ?", columns, SubjectName(subject));
  return table;
}

const TotalsTable& TotalsTableOf(Subject subject) {
  static const std::array tables{DescribeTotalsTable(Subject::kContainer),
                                 DescribeTotalsTable(Subject::kNode)};
  return tables[static_cast<size_t>(subject)];
}

}  // namespace

void AddToTotals(Connection& db, Subject subject, int64_t series_id, const Summary& summary,
                 const Window& seen) {
  const TotalsTable& table = TotalsTableOf(subject);
  Cursor upsert =
      db.Query(table.upsert_sql, series_id, seen.from_ms, seen.to_ms, summary.samples,
               summary.covered_ms, summary.Max(Metric::kMemory), summary.Max(Metric::kMemoryPeak));
  for (const MetricInfo& info : table.metrics) {
    const Aggregate& part = summary.part(info.metric);
    part.covered_ms > 0 ? upsert.Bind(part.sum * info.stored_per_amount) : upsert.BindNull();
  }
  upsert.Next();
}

std::optional<RolledTotals> ReadTotals(Connection& db, Subject subject, int64_t series_id) {
  const TotalsTable& table = TotalsTableOf(subject);
  Cursor row = db.Query(table.select_sql, series_id);
  if (!row.Next()) return std::nullopt;
  RolledTotals totals{row.Int(0)};
  int column = 0;
  for (const MetricInfo& info : table.metrics) {
    const std::optional<double> amount = row.MaybeReal(++column);
    if (info.accumulates()) totals.amounts.Set(info.metric, amount);
  }
  return totals;
}

}  // namespace headroom
