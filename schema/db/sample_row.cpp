#include "schema/db/sample_row.h"

#include <fmt/core.h>

#include <vector>

#include "schema/db/layout.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int kFirstAmountColumn = 3;

struct SampleTable {
  BatchTable layout;
  std::vector<MetricInfo> metrics;
  std::string insert_sql;
  std::string select_sql;
};

SampleTable DescribeSampleTable(Subject subject) {
  SampleTable table;
  std::vector<std::string> columns{"id", "spell", "interval_ms"};
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (!info.in_samples()) continue;
    table.metrics.push_back(info);
    columns.emplace_back(info.column);
  }
  const std::string name = SeriesTable(subject, Tier::kRaw);
  table.insert_sql = fmt::format("INSERT INTO {} ({}) VALUES ({})", name, Join(columns, ", "),
                                 Placeholders(columns.size()));
  table.select_sql =
      fmt::format("SELECT {} FROM {} WHERE id BETWEEN ? AND ?", Join(columns, ", "), name);
  table.layout = {name, columns};
  return table;
}

const SampleTable& SampleTableOf(Subject subject) {
  static const std::array tables{DescribeSampleTable(Subject::kContainer),
                                 DescribeSampleTable(Subject::kNode)};
  return tables[static_cast<size_t>(subject)];
}

}  // namespace

void InsertSample(Connection& db, Subject subject, int64_t tick, const SampleRow& row) {
  const SampleTable& table = SampleTableOf(subject);
  Cursor insert =
      db.Query(table.insert_sql, RowId(tick, row.member), row.spell, row.sample.interval_ms);
  for (const MetricInfo& info : table.metrics) {
    const std::optional<double> amount = row.sample.amounts.Get(info.metric);
    amount ? insert.Bind(*amount * info.stored_per_amount) : insert.BindNull();
  }
  insert.Next();
}

SampleBatch::SampleBatch(Connection& db, Subject subject)
    : subject_(subject), rows_(db, SampleTableOf(subject).layout) {}

void SampleBatch::Add(int64_t tick, const SampleRow& row) {
  rows_.AddRow(RowId(tick, row.member));
  rows_.Set(1, row.spell);
  rows_.Set(2, row.sample.interval_ms);
  size_t column = kFirstAmountColumn;
  for (const MetricInfo& info : SampleTableOf(subject_).metrics) {
    if (const std::optional<double> amount = row.sample.amounts.Get(info.metric)) {
      rows_.Set(column, *amount * info.stored_per_amount);
    }
    ++column;
  }
}

MemberRange AllMembers() { return {0, kLastMember}; }

void ReadSamples(Connection& db, Subject subject, int64_t tick, MemberRange members,
                 const std::function<void(SampleRow&)>& visit) {
  const SampleTable& table = SampleTableOf(subject);
  Cursor rows = db.Query(table.select_sql, RowId(tick, members.first), RowId(tick, members.last));
  while (rows.Next()) {
    SampleRow row{MemberOf(rows.Int(0)), rows.Int(1), {rows.Int(2), {}}};
    int column = kFirstAmountColumn;
    for (const MetricInfo& info : table.metrics) {
      if (const std::optional<double> stored = rows.MaybeReal(column++)) {
        row.sample.amounts.Set(info.metric, *stored / info.stored_per_amount);
      }
    }
    visit(row);
  }
}

}  // namespace headroom
