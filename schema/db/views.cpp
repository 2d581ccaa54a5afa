#include "schema/db/views.h"

#include <fmt/core.h>

#include <functional>
#include <span>
#include <vector>

#include "schema/db/embedded_sql.h"
#include "schema/db/ending_row.h"
#include "schema/db/file_state.h"
#include "schema/db/layout.h"
#include "schema/db/rollup_row.h"
#include "schema/model/histogram.h"
#include "schema/model/identity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

using Metrics = std::span<const MetricInfo>;

struct ViewColumn {
  std::string expression;
  std::string name;
  std::string_view meaning;
};
using ViewColumns = std::vector<ViewColumn>;

// What a relative metric divides by, over a limits version `l`.
std::string DivisorSql(Subject subject, Metric relative) {
  const bool node = subject == Subject::kNode;
  if (relative == Metric::kMemoryUsedRatio) {
    return node ? "l.total_memory_bytes" : "l.memory_limit_bytes";
  }
  if (relative == Metric::kCpuUsedRatio) return node ? "l.total_cpu_cores" : "l.cpu_limit_cores";
  return node ? "iif(l.vcore_is_core, 1, coalesce(l.total_cpu_cores / l.total_vcores, 1))"
              : "l.cores_per_vcore";
}

const MetricInfo& BaseOf(const MetricInfo& relative) {
  return Info(RelationOf(relative.metric, {}).base);
}

// Over a sample `s` and its limits version `l`.
std::string SampleValueSql(Subject subject, const MetricInfo& info) {
  if (info.kind == MetricKind::kRelative) {
    return fmt::format("{} * 1.0 / {}", SampleValueSql(subject, BaseOf(info)),
                       DivisorSql(subject, info.metric));
  }
  if (info.kind == MetricKind::kRate) {
    return fmt::format("s.{} * 1000.0 / (s.interval_ms * {:.1f})", info.column,
                       info.amounts_per_unit);
  }
  if (info.metric == Metric::kCpuThrottledRatio) return "s.throttled_periods * 1.0 / s.periods";
  if (info.metric == Metric::kOomKillsPerSample) return "s.oom_kills";
  // REAL, so that dividing it by a limit is not an integer division.
  return fmt::format("s.{} * {:.1f}", info.column, 1 / info.stored_per_amount);
}

// From a sum in stored units (times milliseconds, for a gauge) to the public total.
std::string TotalSql(const MetricInfo& info, const std::string& stored_sum) {
  if (info.kind == MetricKind::kGauge) {
    return fmt::format("{} * {:.1f} / 1000", stored_sum, 1 / info.stored_per_amount);
  }
  return info.amounts_per_unit == 1 ? stored_sum
                                    : fmt::format("{} / {:.1f}", stored_sum, info.amounts_per_unit);
}

std::string StoredSumSql(const MetricInfo& info) {
  return fmt::format("s.{}{}", info.column,
                     info.kind == MetricKind::kGauge ? " * 1.0 * s.interval_ms" : "");
}

void AddTotalColumns(ViewColumns& columns, Metrics metrics,
                     const std::function<std::string(const MetricInfo&)>& sql_of) {
  for (const MetricInfo& info : metrics) {
    if (info.total_name.empty()) continue;
    columns.push_back({sql_of(info), std::string(info.total_name), info.total_meaning});
  }
}

std::string SampleTotalSql(const MetricInfo& info) { return TotalSql(info, StoredSumSql(info)); }

ViewColumns SampleColumns(Subject subject, Metrics metrics) {
  ViewColumns columns;
  for (const MetricInfo& info : metrics) {
    if (info.name.empty() || info.metric == Metric::kOomKillsPerSample) continue;
    columns.push_back({SampleValueSql(subject, info), std::string(info.name), info.meaning});
  }
  AddTotalColumns(columns, metrics, SampleTotalSql);
  return columns;
}

// Over a rollup row `r`, and with `or_sample` over a sample `s` where there is no such row.
ViewColumns RollupColumns(Subject subject, Metrics metrics, bool or_sample) {
  const auto either = [&](const std::string& of_rollup, const std::string& of_sample) {
    return or_sample ? fmt::format("coalesce({}, {})", of_rollup, of_sample) : of_rollup;
  };
  ViewColumns columns;
  for (const MetricInfo& info : metrics) {
    if (info.name.empty()) continue;
    const bool relative = info.kind == MetricKind::kRelative;
    std::string mean = RollupMeanSql(relative ? BaseOf(info) : info);
    std::string max = RollupMaxSql(relative ? BaseOf(info) : info);
    if (relative) {
      const std::string divisor = DivisorSql(subject, info.metric);
      const auto stored = [&](int index) {
        return fmt::format("json_extract(r.irregular, '$.{}[{}]')", info.column, index);
      };
      constexpr std::string_view kIsMixed = "json_extract(r.irregular, '$.mixed')";
      mean = fmt::format("iif({}, {} * 1.0 / {}, {} / {})", kIsMixed, stored(1), stored(0), mean,
                         divisor);
      max = fmt::format("iif({}, {}, {} / {})", kIsMixed, stored(3), max, divisor);
    }
    const std::string value =
        SampleValueSql(subject, info) + (info.metric == Metric::kOomKillsPerSample ? " * 1.0" : "");
    columns.push_back({either(mean, value), fmt::format("{}_mean", info.name), info.meaning});
    columns.push_back({either(max, value), fmt::format("{}_max", info.name), "Its highest sample"});
  }
  AddTotalColumns(columns, metrics, [&](const MetricInfo& info) {
    return either(RollupTotalSql(info), SampleTotalSql(info));
  });
  return columns;
}

ViewColumns StatusColumns(Metrics metrics) {
  ViewColumns columns;
  for (const MetricInfo& info : metrics) {
    if (info.name.empty()) continue;
    const std::string value = SampleValueSql(Subject::kContainer, info);
    columns.push_back({value, fmt::format("{}_last", info.name), info.meaning});
    columns.push_back(
        {fmt::format("sum({0} * s.interval_ms) / total(iif({0} IS NULL, 0, s.interval_ms))", value),
         fmt::format("{}_mean", info.name), "Its mean, weighted by interval"});
  }
  return columns;
}

ViewColumns SummedTotalColumns(Metrics metrics) {
  ViewColumns columns;
  AddTotalColumns(columns, metrics, [](const MetricInfo& info) {
    return TotalSql(info, fmt::format("sum(p.{})", info.column));
  });
  return columns;
}

// Fills in {{MARK}} with the columns of the first metrics, and {{appended MARK}} with the others'.
void FillColumns(std::string& sql, std::string_view mark, Subject subject,
                 const std::function<ViewColumns(Metrics)>& columns_of) {
  std::vector<MetricInfo> first_metrics;
  std::string appended;
  for (const MetricInfo& info : MetricsOf(subject)) {
    if (!info.is_appended()) {
      first_metrics.push_back(info);
      continue;
    }
    // These end the list, so each comma stands before its column.
    for (const auto& [expression, name, meaning] : columns_of({&info, 1}))
      appended += fmt::format("  , {} AS {}  -- {}\n", expression, name, meaning);
  }
  std::string first;
  for (const auto& [expression, name, meaning] : columns_of(first_metrics))
    first += fmt::format("  {} AS {},  -- {}\n", expression, name, meaning);
  sql = ReplaceAll(sql, fmt::format("  {{{{{}}}}}\n", mark), first);
  sql = ReplaceAll(sql, fmt::format("  {{{{appended {}}}}}\n", mark), appended);
}

// The two parts of the lifetime totals: rolled up, and not yet rolled up.
void FillPartsOfTotals(std::string& sql) {
  std::string rolled;
  std::string recent;
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.total_name.empty()) continue;
    rolled += fmt::format("  {},\n", info.column);
    recent += fmt::format("  {},\n", StoredSumSql(info));
  }
  sql = ReplaceAll(sql, "  {{rolled totals}}\n", rolled);
  sql = ReplaceAll(sql, "  {{recent totals}}\n", recent);
}

// A byte's value is its place among the bytes 1 to 255.
void FillHistogramBytes(std::string& sql) {
  constexpr std::string_view kMark = "{{bytes ";
  std::string all_bytes;
  for (int byte = 1; byte <= 255; ++byte) all_bytes += fmt::format("{:02x}", byte);
  for (size_t start = sql.find(kMark); start != std::string::npos; start = sql.find(kMark)) {
    const size_t end = sql.find("}}", start);
    const size_t position = sql.find(" at ", start) + 4;
    std::vector<std::string> terms(sql[start + kMark.size()] - '0');
    for (size_t back = 0; back < terms.size(); ++back) {
      terms[back] =
          fmt::format("(instr(x'{}', substr(iif(m.key, h.memory, h.cpu), {} - {}, 1)) << {})",
                      all_bytes, sql.substr(position, end - position), back, 8 * back);
    }
    sql.replace(start, end + 2 - start, "(" + Join(terms, " + ") + ")");
  }
}

// SQLite 3.34 has no pow(). So we start from the scale's value at index 0, and each bit of the
// bin's index multiplies it by that bit's power of the step from one bin to the next.
std::string ValueOfBinSql() {
  const double first = Histogram::ValueOf(1);
  std::string sql = fmt::format("{}", first * first / Histogram::ValueOf(2));
  for (int64_t bit = 1; bit <= INT16_MAX; bit *= 2) {
    sql += fmt::format(" * iif(bin.value & {}, {}, 1)", bit, Histogram::ValueOf(1 + bit) / first);
  }
  return sql;
}

std::string AssembleViews() {
  std::string sql;
  std::vector<SqlFile> fragments;
  for (const SqlFile& file : EmbeddedSql()) {
    if (!file.path.starts_with("schema/views/")) continue;
    if (file.path.ends_with("_columns.sql")) {
      fragments.push_back(file);
    } else if (file.text.find("{{tier}}") == std::string_view::npos) {
      sql += file.text;
    } else {
      for (const Tier tier : {Tier::kFiveMinutes, Tier::kHour}) {
        sql += ReplaceAll(ReplaceAll(std::string(file.text), "{{tier}}", TierName(tier)),
                          "{{span_ms}}", std::to_string(SpanMs(tier)));
      }
    }
  }
  for (const SqlFile& fragment : fragments) {
    const std::string_view name = fragment.path.substr(fragment.path.rfind('/') + 1);
    sql = ReplaceAll(sql, fmt::format("  {{{{{}}}}}\n", name), fragment.text);
  }
  for (const Subject subject : kSubjects) {
    const std::string_view name = SubjectName(subject);
    FillColumns(sql, fmt::format("{} sample", name), subject,
                [&](Metrics metrics) { return SampleColumns(subject, metrics); });
    FillColumns(sql, fmt::format("{} rollup", name), subject,
                [&](Metrics metrics) { return RollupColumns(subject, metrics, false); });
  }
  FillColumns(sql, "container rollup or sample", Subject::kContainer,
              [](Metrics metrics) { return RollupColumns(Subject::kContainer, metrics, true); });
  FillColumns(sql, "last and mean", Subject::kContainer, StatusColumns);
  FillColumns(sql, "summed totals", Subject::kContainer, SummedTotalColumns);
  sql = ReplaceAll(sql, "{{end inferred}}", kEndInferredSql);
  sql = ReplaceAll(sql, "{{select newest}}", kNewestSql);
  sql = ReplaceAll(sql, "{{value of bin}}", ValueOfBinSql());
  FillPartsOfTotals(sql);
  FillHistogramBytes(sql);
  sql = ReplaceAll(sql, "{{series_id_bits}}", std::to_string(kSeriesIdBits));
  return ReplaceAll(sql, "{{last_series_id}}", std::to_string(kLastSeriesId));
}

const std::string& ViewsSql() {
  static const std::string sql = AssembleViews();
  return sql;
}

}  // namespace

bool ViewsAreCurrent(Connection& db) {
  return db.Text("SELECT views_hash FROM _file_state") == StableHash(ViewsSql());
}

std::vector<std::string> ViewNames() {
  std::vector<std::string> names;
  constexpr std::string_view kCreate = "CREATE VIEW ";
  for (std::string_view lines = ViewsSql(); !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    if (!line.starts_with(kCreate)) continue;
    line.remove_prefix(kCreate.size());
    if (!line.starts_with('_')) names.emplace_back(TakeUntil(line, ' '));
  }
  return names;
}

void DropViews(Connection& db) {
  // Public views keep their names for good, but a private one of another release may not be ours.
  db.RunScript(
      db.Text("SELECT group_concat(format('DROP VIEW \"%w\"', name), ';') FROM sqlite_schema"
              " WHERE type = 'view' AND name GLOB '_*'"));
  for (const std::string& name : ViewNames()) db.RunScript("DROP VIEW IF EXISTS " + name);
}

void CreateViews(Connection& db) {
  const std::string& sql = ViewsSql();
  db.RunScript(sql);
  db.Run("UPDATE _file_state SET views_hash = ?", StableHash(sql));
}

void CreateTemporaryViews(Connection& db) {
  db.RunScript(ReplaceAll(ViewsSql(), "CREATE VIEW ", "CREATE TEMP VIEW "));
}

}  // namespace headroom
