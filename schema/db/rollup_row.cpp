#include "schema/db/rollup_row.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "schema/db/coarse_samples.h"
#include "schema/db/layout.h"
#include "schema/model/text.h"

namespace headroom {

struct RollupTable {
  struct StoredMetric {
    Metric metric;
    size_t first_column;
  };

  std::vector<StoredMetric> metrics;
  BatchTable rows;
  BatchTable histograms;
  RollupDecoder decoder;
};

namespace {

constexpr int kFirstMetricColumn = 6;

std::vector<std::string> ColumnsFor(std::span<const MetricInfo> metrics) {
  std::vector<std::string> columns{"id", "spell", "samples", "odd_ms", "step_ms", "irregular"};
  for (const MetricInfo& info : metrics) {
    std::ranges::move(RollupColumnsOf(info), std::back_inserter(columns));
  }
  return columns;
}

RollupTable DescribeRollupTable(Subject subject, Tier tier) {
  const std::vector<std::string> columns = ColumnsFor(MetricsOf(subject));
  std::vector<RollupTable::StoredMetric> metrics;
  for (const MetricInfo& info : MetricsOf(subject)) {
    const auto first = std::ranges::find(columns, fmt::format("{}_sum", info.column));
    if (first != columns.end())
      metrics.push_back({info.metric, static_cast<size_t>(first - columns.begin())});
  }
  const std::string name = SeriesTable(subject, tier);
  return {metrics,
          {name, columns, true},
          {HistogramTable(subject, tier), {"id", "cpu", "memory"}, true},
          {subject, tier, MetricsOf(subject), true}};
}

const RollupTable& RollupTableOf(Subject subject, Tier tier) {
  static const std::map<std::pair<Subject, Tier>, RollupTable> tables = [] {
    std::map<std::pair<Subject, Tier>, RollupTable> all;
    for (const Subject each : kSubjects) {
      for (const Tier span : kRollupTiers)
        all.emplace(std::pair(each, span), DescribeRollupTable(each, span));
    }
    return all;
  }();
  return tables.at({subject, tier});
}

double StoredPerUnit(const MetricInfo& info, int64_t step_ms) {
  return info.kind == MetricKind::kRate
             ? static_cast<double>(step_ms) * (info.amounts_per_unit / kSecondMs)
             : info.stored_per_amount;
}

double StoredExtreme(double value, double stored_per_unit) {
  const double stored = value * stored_per_unit;
  if (IsStoredAsInteger(stored)) return stored;
  const double whole = std::round(stored);
  return whole / stored_per_unit == value ? whole : stored;
}

// To two digits, so that one odd interval among many does not hide the usual one.
int64_t UsualIntervalMs(const Summary& summary) {
  const int64_t mean_ms = summary.covered_ms / std::max<int64_t>(1, summary.samples);
  int64_t grain_ms = 1;
  while (mean_ms >= 100 * grain_ms) grain_ms *= 10;
  return std::max<int64_t>(1, (mean_ms + grain_ms / 2) / grain_ms * grain_ms);
}

std::string EncodeIrregular(Subject subject, const Summary& summary) {
  nlohmann::json irregular;
  if (summary.mixed_versions) irregular["mixed"] = true;
  for (const MetricInfo& info : MetricsOf(subject)) {
    const Aggregate& part = summary.part(info.metric);
    if (part.covered_ms == 0) continue;
    if (info.kind != MetricKind::kRelative) {
      if (part.covered_ms != summary.covered_ms) irregular[info.column] = part.covered_ms;
    } else if (summary.mixed_versions) {
      irregular[info.column] = {part.covered_ms, part.sum, part.min, part.max};
    }
  }
  return irregular.dump();
}

void SetPart(RowBatch& row, size_t column, const MetricInfo& info, const Aggregate& part,
             int64_t step_ms) {
  if (info.kind == MetricKind::kCount) {
    row.Set(column, part.sum);
    return;
  }
  const double scale = StoredPerUnit(info, step_ms);
  const double max = StoredExtreme(part.max, scale);
  const double min = part.min == part.max ? max : StoredExtreme(part.min, scale);
  const bool gauge = info.kind == MetricKind::kGauge;
  row.Set(column,
          gauge ? (part.sum * scale) - (min * static_cast<double>(part.covered_ms)) : part.sum);
  row.Set(column + 1, max);
  row.Set(column + 2, gauge ? max - min : min);
}

Aggregate PartAt(const Cursor& row, int column, const MetricInfo& info, int64_t covered_ms,
                 int64_t step_ms) {
  const std::optional<double> sum = row.MaybeReal(column);
  if (!sum) return {};
  if (info.kind == MetricKind::kCount) return {covered_ms, *sum, 0, 0};
  const double scale = StoredPerUnit(info, step_ms);
  const double max = row.Real(column + 1);
  const double third = row.Real(column + 2);
  if (info.kind != MetricKind::kGauge) return {covered_ms, *sum, third / scale, max / scale};
  const double min = max - third;
  return {covered_ms, (*sum + min * static_cast<double>(covered_ms)) / scale, min / scale,
          max / scale};
}

std::string CoveredMsSql(const MetricInfo& info) {
  return fmt::format("coalesce(json_extract(r.irregular, '$.{}'), r.covered_ms)", info.column);
}

}  // namespace

std::vector<std::string> RollupColumnsOf(const MetricInfo& info) {
  const std::string stem(info.column);
  if (info.kind == MetricKind::kRelative) return {};
  if (info.kind == MetricKind::kCount) return {stem + "_sum"};
  return {stem + "_sum", stem + "_max",
          stem + (info.kind == MetricKind::kGauge ? "_range" : "_min")};
}

void WriteRollup(Connection& db, Subject subject, Tier tier, int64_t bucket, int64_t series_id,
                 const Summary& summary) {
  RollupBatch batch(db, subject, tier);
  batch.Add(bucket, series_id, summary);
  batch.Flush();
}

RollupBatch::RollupBatch(Connection& db, Subject subject, Tier tier)
    : subject_(subject), table_(RollupTableOf(subject, tier)), rows_(db, table_.rows) {
  if (HasHistograms(tier)) histograms_.emplace(db, table_.histograms);
}

void RollupBatch::Add(int64_t bucket, int64_t series_id, const Summary& summary) {
  const int64_t step_ms = UsualIntervalMs(summary);
  rows_.AddRow(RowId(bucket, series_id));
  rows_.Set(1, summary.version);
  rows_.Set(2, summary.samples);
  rows_.Set(3, summary.covered_ms - (summary.samples * step_ms));
  rows_.Set(4, step_ms);
  bool is_irregular = summary.mixed_versions;
  for (const auto& [metric, column] : table_.metrics) {
    const Aggregate& part = summary.part(metric);
    if (part.covered_ms == 0) continue;
    SetPart(rows_, column, Info(metric), part, step_ms);
    is_irregular = is_irregular || part.covered_ms != summary.covered_ms;
  }
  if (is_irregular) rows_.Set(5, EncodeIrregular(subject_, summary));
  if (!histograms_) return;
  histograms_->AddRow(RowId(bucket, series_id));
  histograms_->Set(1, Blob{summary.histograms[0].Encode()});
  histograms_->Set(2, Blob{summary.histograms[1].Encode()});
}

void RollupBatch::Flush() {
  rows_.Flush();
  if (histograms_) histograms_->Flush();
}

RollupDecoder::RollupDecoder(Subject subject, Tier tier, std::span<const MetricInfo> metrics,
                             bool with_histograms)
    : metrics_(metrics.begin(), metrics.end()),
      with_histograms_(with_histograms && HasHistograms(tier)) {
  std::string columns = Join(ColumnsFor(metrics), ", ");
  std::string tables = SeriesTable(subject, tier);
  if (with_histograms_) {
    columns += ", cpu, memory";
    tables += fmt::format(" LEFT JOIN {} USING (id)", HistogramTable(subject, tier));
  }
  sql_ = fmt::format("SELECT {} FROM {} WHERE id BETWEEN ? AND ?", columns, tables);
}

void RollupDecoder::Decode(const Cursor& row, Summary& summary) const {
  const int64_t step_ms = row.Int(4);
  summary.version = row.Int(1);
  summary.samples = row.Int(2);
  summary.covered_ms = summary.samples * step_ms + row.Int(3);
  const std::string_view text = row.Bytes(5);
  std::optional<nlohmann::json> irregular;
  if (!text.empty()) irregular = nlohmann::json::parse(text, nullptr, false);
  summary.mixed_versions = irregular && irregular->contains("mixed");
  int column = kFirstMetricColumn;
  for (const MetricInfo& info : metrics_) {
    const nlohmann::json* entry =
        irregular && irregular->contains(info.column) ? &irregular->at(info.column) : nullptr;
    Aggregate& part = summary.part(info.metric);
    if (info.kind != MetricKind::kRelative) {
      part = PartAt(row, column, info,
                    entry != nullptr ? entry->get<int64_t>() : summary.covered_ms, step_ms);
      column += info.kind == MetricKind::kCount ? 1 : 3;
    } else {
      part = entry != nullptr ? Aggregate{entry->at(0), entry->at(1), entry->at(2), entry->at(3)}
                              : Aggregate{};
    }
  }
  if (!with_histograms_) return;
  summary.histograms = {Histogram::Decode(row.Bytes(column)),
                        Histogram::Decode(row.Bytes(column + 1))};
}

void ReadRollups(Connection& db, Subject subject, Tier tier, int64_t bucket, SeriesRange series_ids,
                 DenominatorCache& denominator_cache,
                 const std::function<void(int64_t, Summary&)>& visit) {
  const RollupDecoder& decoder = RollupTableOf(subject, tier).decoder;
  for (Cursor rows =
           db.Query(decoder.sql(), RowId(bucket, series_ids.first), RowId(bucket, series_ids.last));
       rows.Next();) {
    const int64_t series_id = SeriesIdOf(rows.Int(0));
    Summary summary;
    decoder.Decode(rows, summary);
    if (!summary.mixed_versions) {
      summary.DeriveRelatives(denominator_cache.Of(subject, series_id, summary.version));
    }
    visit(series_id, summary);
  }
  if (subject != Subject::kContainer || tier != Tier::kFiveMinutes) return;
  for (const int64_t slot : CoarseSlotsOf(db, bucket)) {
    ReadSamples(db, subject, slot, series_ids, [&](SampleRow& row) {
      Summary summary;
      SummarizeAlone(row, summary);
      summary.DeriveRelatives(denominator_cache.Of(subject, row.series_id, row.version));
      visit(row.series_id, summary);
    });
  }
}

std::string RollupMeanSql(const MetricInfo& info) {
  if (info.kind == MetricKind::kRate) {
    return fmt::format("r.{}_sum * 1000.0 / ({} * {:.1f})", info.column, CoveredMsSql(info),
                       info.amounts_per_unit);
  }
  if (info.kind != MetricKind::kGauge)
    return fmt::format("r.{}_sum * 1.0 / {}", info.column, CoveredMsSql(info));
  return fmt::format("(r.{0}_max - r.{0}_range + r.{0}_sum * 1.0 / {1}) * {2}", info.column,
                     CoveredMsSql(info), 1 / info.stored_per_amount);
}

std::string RollupMaxSql(const MetricInfo& info) {
  if (info.kind == MetricKind::kRate) {
    return fmt::format("r.{}_max * 1000.0 / (r.step_ms * {:.1f})", info.column,
                       info.amounts_per_unit);
  }
  return fmt::format("r.{}_max * {:.1f}", info.column, 1 / info.stored_per_amount);
}

std::string RollupTotalSql(const MetricInfo& info) {
  if (info.kind == MetricKind::kGauge) {
    return fmt::format("{} * {} / 1000", RollupMeanSql(info), CoveredMsSql(info));
  }
  return info.amounts_per_unit == 1
             ? fmt::format("r.{}_sum", info.column)
             : fmt::format("r.{}_sum / {:.1f}", info.column, info.amounts_per_unit);
}

}  // namespace headroom
