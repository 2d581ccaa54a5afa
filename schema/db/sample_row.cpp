#include "schema/db/sample_row.h"

#include <fmt/core.h>

#include <algorithm>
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
      db.Query(table.insert_sql, RowId(tick, row.series_id), row.version, row.sample.interval_ms);
  for (const MetricInfo& info : table.metrics) {
    const std::optional<double> amount = row.sample.amounts.Get(info.metric);
    amount ? insert.Bind(*amount * info.stored_per_amount) : insert.BindNull();
  }
  insert.Next();
}

SampleBatch::SampleBatch(Connection& db, Subject subject)
    : subject_(subject), rows_(db, SampleTableOf(subject).layout) {}

void SampleBatch::Add(int64_t tick, const SampleRow& row) {
  rows_.AddRow(RowId(tick, row.series_id));
  rows_.Set(1, row.version);
  rows_.Set(2, row.sample.interval_ms);
  size_t column = kFirstAmountColumn;
  for (const MetricInfo& info : SampleTableOf(subject_).metrics) {
    if (const std::optional<double> amount = row.sample.amounts.Get(info.metric)) {
      rows_.Set(column, *amount * info.stored_per_amount);
    }
    ++column;
  }
}

SeriesRange AllSeries() { return {0, kLastSeriesId}; }

SampleDecoder::SampleDecoder(Subject subject, std::span<const Metric> metrics) {
  const bool reads_all = metrics.empty() || !std::ranges::all_of(metrics, [](Metric metric) {
                           return Info(metric).in_samples();
                         });
  sql_ = "SELECT id, spell, interval_ms";
  for (const MetricInfo& info : SampleTableOf(subject).metrics) {
    if (!reads_all && std::ranges::count(metrics, info.metric) == 0) continue;
    metrics_.push_back(&info);
    sql_.append(", ").append(info.column);
  }
  sql_ += fmt::format(" FROM {} WHERE id BETWEEN ? AND ?", SeriesTable(subject, Tier::kRaw));
}

SampleRow SampleDecoder::Decode(const Cursor& cursor) const {
  SampleRow row{SeriesIdOf(cursor.Int(0)), cursor.Int(1), {cursor.Int(2), {}}};
  int column = kFirstAmountColumn;
  for (const MetricInfo* info : metrics_) {
    if (const std::optional<double> stored = cursor.MaybeReal(column++)) {
      row.sample.amounts.Set(info->metric, *stored / info->stored_per_amount);
    }
  }
  return row;
}

void ReadSamples(Connection& db, Subject subject, int64_t tick, SeriesRange series_ids,
                 const std::function<void(SampleRow&)>& visit) {
  static const std::array decoders{SampleDecoder(Subject::kContainer, {}),
                                   SampleDecoder(Subject::kNode, {})};
  const SampleDecoder& decoder = decoders[static_cast<size_t>(subject)];
  for (Cursor rows =
           db.Query(decoder.sql(), RowId(tick, series_ids.first), RowId(tick, series_ids.last));
       rows.Next();) {
    SampleRow row = decoder.Decode(rows);
    visit(row);
  }
}

}  // namespace headroom
