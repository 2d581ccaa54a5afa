#include "schema/db/rollup_row.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "schema/db/layout.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int kFirstMetricColumn = 6;

struct RollupTable {
  std::string replace_sql;
  std::string select_sql;
};

RollupTable DescribeRollupTable(Subject subject, Tier tier) {
  std::vector<std::string> columns{"id", "spell", "samples", "odd_ms", "step_ms", "irregular"};
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (info.kind == MetricKind::kRelative) continue;
    columns.push_back(fmt::format("{}_sum", info.column));
    if (info.kind == MetricKind::kCount) continue;
    columns.push_back(fmt::format("{}_max", info.column));
    columns.push_back(
        fmt::format("{}_{}", info.column, info.kind == MetricKind::kGauge ? "range" : "min"));
  }
  const std::string name = SeriesTable(subject, tier);
  return {fmt::format("REPLACE INTO {} ({}) VALUES ({})", name, Join(columns, ", "),
                      Placeholders(columns.size())),
          fmt::format("SELECT {} FROM {} WHERE id BETWEEN ? AND ?", Join(columns, ", "), name)};
}

const RollupTable& RollupTableOf(Subject subject, Tier tier) {
  static const std::map<std::pair<Subject, Tier>, RollupTable> tables = [] {
    std::map<std::pair<Subject, Tier>, RollupTable> all;
    for (const Subject each : kSubjects) {
      for (const Tier span : kRollupTiers) all[{each, span}] = DescribeRollupTable(each, span);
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
  const double whole = std::round(value * stored_per_unit);
  return whole / stored_per_unit == value ? whole : value * stored_per_unit;
}

// To two digits, so that one odd interval among many does not hide the usual one.
int64_t UsualIntervalMs(const Summary& summary) {
  const int64_t mean_ms = summary.covered_ms / std::max<int64_t>(1, summary.samples);
  int64_t grain_ms = 1;
  while (mean_ms >= 100 * grain_ms) grain_ms *= 10;
  return std::max<int64_t>(1, (mean_ms + grain_ms / 2) / grain_ms * grain_ms);
}

Scalar EncodeIrregular(Subject subject, const Summary& summary) {
  nlohmann::json irregular;
  if (summary.mixed_spells) irregular["mixed"] = true;
  for (const MetricInfo& info : MetricsOf(subject)) {
    const Part& part = summary.part(info.metric);
    if (part.covered_ms == 0) continue;
    if (info.kind != MetricKind::kRelative) {
      if (part.covered_ms != summary.covered_ms) irregular[info.column] = part.covered_ms;
    } else if (summary.mixed_spells) {
      irregular[info.column] = {part.covered_ms, part.sum, part.min, part.max};
    }
  }
  return irregular.is_null() ? Scalar() : Scalar(irregular.dump());
}

void BindPart(Cursor& row, const MetricInfo& info, const Part& part, int64_t step_ms) {
  const auto bind = [&](double number) { part.covered_ms > 0 ? row.Bind(number) : row.BindNull(); };
  if (info.kind == MetricKind::kCount) {
    bind(part.sum);
    return;
  }
  const double scale = StoredPerUnit(info, step_ms);
  const double max = StoredExtreme(part.max, scale);
  const double min = StoredExtreme(part.min, scale);
  const bool gauge = info.kind == MetricKind::kGauge;
  bind(gauge ? (part.sum * scale) - (min * static_cast<double>(part.covered_ms)) : part.sum);
  bind(max);
  bind(gauge ? max - min : min);
}

Part PartAt(const Cursor& row, int column, const MetricInfo& info, int64_t covered_ms,
            int64_t step_ms) {
  const std::optional<double> sum = row.MaybeReal(column);
  if (!sum) return {};
  if (info.kind == MetricKind::kCount) return {covered_ms, *sum, 0, 0};
  const double scale = StoredPerUnit(info, step_ms);
  const double max = row.MaybeReal(column + 1).value_or(0);
  const double third = row.MaybeReal(column + 2).value_or(0);
  if (info.kind != MetricKind::kGauge) return {covered_ms, *sum, third / scale, max / scale};
  const double min = max - third;
  return {covered_ms, (*sum + min * static_cast<double>(covered_ms)) / scale, min / scale,
          max / scale};
}

Summary SummaryAt(const Cursor& row, Subject subject) {
  Summary summary{.samples = row.Int(2), .spell = row.Int(1)};
  const int64_t step_ms = row.Int(4);
  summary.covered_ms = summary.samples * step_ms + row.Int(3);
  const nlohmann::json irregular =
      row.Bytes(5).empty() ? nlohmann::json() : nlohmann::json::parse(row.Bytes(5), nullptr, false);
  summary.mixed_spells = irregular.contains("mixed");
  int column = kFirstMetricColumn;
  for (const MetricInfo& info : MetricsOf(subject)) {
    const auto entry = irregular.find(info.column);
    const bool listed = entry != irregular.end();
    if (info.kind != MetricKind::kRelative) {
      summary.part(info.metric) =
          PartAt(row, column, info, listed ? entry->get<int64_t>() : summary.covered_ms, step_ms);
      column += info.kind == MetricKind::kCount ? 1 : 3;
    } else if (listed) {
      summary.part(info.metric) = {entry->at(0), entry->at(1), entry->at(2), entry->at(3)};
    }
  }
  return summary;
}

std::string CoveredMsSql(const MetricInfo& info) {
  return fmt::format("coalesce(r.irregular ->> '{}', r.covered_ms)", info.column);
}

}  // namespace

void WriteRollup(Connection& db, Subject subject, Tier tier, int64_t bucket, int64_t member,
                 const Summary& summary) {
  const int64_t step_ms = UsualIntervalMs(summary);
  Cursor row =
      db.Query(RollupTableOf(subject, tier).replace_sql, RowId(bucket, member), summary.spell,
               summary.samples, summary.covered_ms - summary.samples * step_ms, step_ms,
               EncodeIrregular(subject, summary));
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (info.kind != MetricKind::kRelative) BindPart(row, info, summary.part(info.metric), step_ms);
  }
  row.Next();
  if (!HasHistograms(tier)) return;
  db.Run(fmt::format("REPLACE INTO {} VALUES (?, ?, ?)", HistogramTable(subject, tier)),
         RowId(bucket, member), Blob{summary.histograms[0].Encode()},
         Blob{summary.histograms[1].Encode()});
}

void ReadRollups(Connection& db, Subject subject, Tier tier, int64_t bucket, MemberRange members,
                 Yardsticks& yardsticks, const std::function<void(int64_t, Summary&)>& visit) {
  Cursor rows = db.Query(RollupTableOf(subject, tier).select_sql, RowId(bucket, members.first),
                         RowId(bucket, members.last));
  while (rows.Next()) {
    const int64_t member = MemberOf(rows.Int(0));
    Summary summary = SummaryAt(rows, subject);
    if (!summary.mixed_spells) {
      summary.DeriveRelatives(yardsticks.Of(subject, member, summary.spell));
    }
    visit(member, summary);
  }
}

void ReadHistograms(Connection& db, Subject subject, Tier tier, int64_t bucket, MemberRange members,
                    const std::function<void(int64_t, Summary&)>& visit) {
  Cursor rows = db.Query(fmt::format("SELECT id, cpu, memory FROM {} WHERE id BETWEEN ? AND ?",
                                     HistogramTable(subject, tier)),
                         RowId(bucket, members.first), RowId(bucket, members.last));
  Summary summary;
  while (rows.Next()) {
    summary.histograms = {Histogram::Decode(rows.Bytes(1)), Histogram::Decode(rows.Bytes(2))};
    visit(MemberOf(rows.Int(0)), summary);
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
