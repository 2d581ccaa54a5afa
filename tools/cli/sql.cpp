#include "queries/sql/sql.h"

#include <fmt/core.h>

#include "recorder/ingest/merge/databases.h"
#include "recorder/os/log.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/sql.h"

namespace headroom {
namespace {

// Files that overlap are merged first, so that nothing counts twice.
void AddSources(Fleet& fleet, std::deque<SqlSource>& sources) {
  const std::vector<std::vector<std::filesystem::path>> groups = GroupByOverlap(fleet);
  fleet.CloseFiles();
  for (const std::vector<std::filesystem::path>& group : groups) {
    if (group.size() == 1) {
      sources.emplace_back(group.front());
      continue;
    }
    Log(
        fmt::format("{} and {} have a node or a run in common, so they are merged for this query; "
                    "`headroom import --from headroom` does that once",
                    group.front().string(),
                    group.size() == 2 ? group.back().string()
                                      : fmt::format("{} other files", group.size() - 1)));
    sources.emplace_back(group.front(), MergeIntoScratch(group, fleet.notes));
  }
}

int RunSql(const Arguments& arguments) {
  const Output output = OutputOf(arguments);
  if (arguments.operands.size() != 1) {
    throw UsageError(
        "sql takes one query, in quotes, such as: headroom sql \"SELECT name, max(memory_bytes) "
        "FROM all_samples GROUP BY name\"");
  }
  Fleet fleet = OpenFleet(arguments);
  std::deque<SqlSource> sources;
  AddSources(fleet, sources);
  std::optional<SqlWriter> writer;
  QuerySql(sources, arguments.operands.front(),
           {[&](const std::vector<std::string>& columns) {
              writer.emplace(columns, fleet.omissions, output, Print);
            },
            [&](const Json& row) {
              if (writer) writer->Add(row);
            }});
  for (const SqlSource& source : sources) {
    if (const std::optional<std::string> damage = source.Damage()) fleet.notes.push_back(*damage);
  }
  LogNotes(arguments, fleet);
  if (writer) writer->Finish();
  return 0;
}

}  // namespace

Command SqlCommand() {
  return {"sql",
          "QUERY",
          "Run a read-only SQL query on the views, and on all_samples with the packed ones",
          {{"'select name, max(memory_bytes) from all_samples group by 1'", "peaks"}},
          {DatabasesOption(), FormatOption()},
          RunSql};
}

}  // namespace headroom
