#include "schema/db/metric_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "schema/db/layout.h"
#include "schema/db/rollup_row.h"
#include "schema/db/totals_row.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Each ALTER TABLE parses the whole schema again, which would add 80 ms to every new file.
void AddColumns(Connection& db, const std::string& table, const std::vector<std::string>& columns) {
  if (db.Int("SELECT 1 FROM " + table)) {
    for (const std::string& column : columns)
      db.RunScript(fmt::format("ALTER TABLE {} ADD COLUMN {}", table, column));
    return;
  }
  std::string sql = db.Text("SELECT sql FROM sqlite_schema WHERE name = ?", table);
  sql.insert(sql.rfind(')'), ", " + Join(columns, ", "));
  db.RunScript(fmt::format("DROP TABLE {}; {}", table, sql));
}

}  // namespace

bool HasAllMetricColumns(Connection& db) {
  // A metric is added to all tables at once, so the table of samples speaks for the others.
  return std::ranges::all_of(kSubjects, [&](Subject subject) {
    const std::string table = SeriesTable(subject, Tier::kRaw);
    return std::ranges::all_of(MetricsOf(subject), [&](const MetricInfo& info) {
      return !info.in_samples() || db.Has(table, std::string(info.column).c_str());
    });
  });
}

void AddMissingMetricColumns(Connection& db) {
  std::map<std::string, std::vector<std::string>> missing;  // Definitions, by table.
  const auto add = [&](const std::string& table, std::string_view column, std::string_view type) {
    if (!db.Has(table, std::string(column).c_str()))
      missing[table].push_back(fmt::format("{}{}", column, type));
  };
  for (const Subject subject : kSubjects) {
    for (const MetricInfo& info : MetricsOf(subject)) {
      if (info.in_samples()) add(SeriesTable(subject, Tier::kRaw), info.column, " NUMERIC");
      if (HasLifetimeTotal(info))
        add(fmt::format("_{}_total", SubjectName(subject)), info.column, " NUMERIC");
      for (const std::string& column : RollupColumnsOf(info)) {
        for (const Tier tier : kRollupTiers) add(SeriesTable(subject, tier), column, "");
      }
    }
  }
  for (const auto& [table, columns] : missing) AddColumns(db, table, columns);
}

}  // namespace headroom
