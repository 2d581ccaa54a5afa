#include "schema/db/older_format.h"

#include <fmt/core.h>

#include <vector>

#include "schema/model/text.h"

namespace headroom {

void PresentAsCurrent(Connection& db, Connection& current) {
  std::string script = "PRAGMA temp_store = MEMORY;";
  for (Cursor tables = current.Query("SELECT name FROM sqlite_schema WHERE type = 'table'"
                                     " AND name NOT LIKE 'sqlite%'");
       tables.Next();) {
    const std::string table = tables.Text(0);
    std::vector<std::string> columns;
    bool is_complete = true;
    for (Cursor column = current.Query(
             "SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_xinfo(?)", table);
         column.Next();) {
      const std::string name = column.Text(0);
      const bool is_present = db.Has(table, name.c_str());
      columns.push_back(is_present ? name : fmt::format("{} AS {}", column.Text(1), name));
      is_complete = is_complete && is_present;
    }
    if (is_complete) continue;
    script += fmt::format("CREATE TEMP VIEW {} AS SELECT {} {};", table, Join(columns, ", "),
                          db.Has(table) ? "FROM main." + table : "WHERE 0");
  }
  db.RunScript(script);
}

void PresentAsStored(Connection& db) {
  db.RunScript(
      db.Text("SELECT group_concat('DROP VIEW temp.' || name, ';') FROM sqlite_temp_schema"));
}

}  // namespace headroom
