#include "queries/sql/sql.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <unordered_map>

#include "queries/sql/fleet_views.h"
#include "schema/extension/sqlite_api.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

std::string AdviceFor(std::string_view fault) {
  if (fault.starts_with("no such table")) return "the views are " + Join(SqlViewNames(), ", ");
  if (fault.starts_with("no such column"))
    return "`headroom sql 'PRAGMA table_info(VIEW)'` lists a view's columns";
  return "check the query";
}

SqlStatement Prepare(sqlite3* db, const std::string& sql) {
  try {
    return {db, sql};
  } catch (const std::runtime_error& failure) {
    throw UsageError(fmt::format("{}: {}", failure.what(), AdviceFor(failure.what())));
  }
}

// The file is open for reading only. This keeps a statement from writing any other.
SqlStatement PrepareReading(Connection& db, const std::string& sql) {
  db.RunScript("PRAGMA query_only = ON");
  sqlite3_limit(db.handle(), SQLITE_LIMIT_ATTACHED, 0);
  SqlStatement statement = Prepare(db.handle(), sql);
  if (statement.get() == nullptr) throw UsageError("the query is empty: give a SELECT statement");
  if (sqlite3_stmt_readonly(statement.get()) == 0 || sqlite3_column_count(statement.get()) == 0)
    throw UsageError("`headroom sql` only reads: give a SELECT statement");
  if (Prepare(db.handle(), statement.rest()).get() != nullptr)
    throw UsageError("that is more than one statement: give one at a time");
  return statement;
}

// A second `name` becomes `name:2`, since JSON cannot hold a key twice.
std::vector<std::string> DistinctColumnsOf(SqlStatement& statement) {
  std::vector<std::string> columns;
  for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
    const std::string name = ValidUtf8(sqlite3_column_name(statement.get(), column));
    std::string distinct = name;
    for (int copy = 2; std::ranges::count(columns, distinct) > 0; ++copy)
      distinct = fmt::format("{}:{}", name, copy);
    columns.push_back(distinct);
  }
  return columns;
}

Json ValueAt(SqlStatement& row, int column) {
  switch (sqlite3_column_type(row.get(), column)) {
    case SQLITE_INTEGER:
      return row.Int(column);
    case SQLITE_FLOAT: {
      // JSON has no infinity, so it is text, as in the sqlite3 shell.
      const double number = sqlite3_column_double(row.get(), column);
      return std::isinf(number) ? Json(row.Bytes(column)) : ToJson(Scalar(number));
    }
    case SQLITE_TEXT:
      return ValidUtf8(row.Bytes(column));
    case SQLITE_BLOB: {
      const std::string_view bytes = row.Bytes(column);
      return fmt::format("{:02X}", fmt::join(std::vector<uint8_t>(bytes.begin(), bytes.end()), ""));
    }
    default:
      return nullptr;
  }
}

void RunStatement(Connection& db, const std::string& sql, const SqlReceiver& receiver) {
  SqlStatement statement = PrepareReading(db, sql);
  const std::vector<std::string> columns = DistinctColumnsOf(statement);
  // Most failures come with the first row, and then nothing has been printed yet.
  bool has_row = statement.Next();
  receiver.begin(columns);
  for (; has_row; has_row = statement.Next()) {
    Json row = ObjectWithRoom(columns.size());
    for (int column = 0; column < std::ssize(columns); ++column)
      row.get_ref<Json::object_t&>().emplace_back(columns[column], ValueAt(statement, column));
    receiver.add(row);
  }
}

}  // namespace

std::vector<std::vector<std::filesystem::path>> GroupByOverlap(Fleet& fleet) {
  if (fleet.size() == 1) return {{fleet.file(0).file()}};
  // Each file points to an earlier one of its group, and the first to itself.
  std::vector<size_t> earlier(fleet.size());
  std::iota(earlier.begin(), earlier.end(), 0);
  const auto first_of = [&](size_t file) {
    while (earlier[file] != file) file = earlier[file];
    return file;
  };
  std::unordered_map<std::string, size_t> file_with;
  std::vector<size_t> readable;
  fleet.ReadEach([&](size_t file, FileReader& reader) {
    const auto claim = [&](const std::string& key) {
      const size_t theirs = first_of(file_with.try_emplace(key, file).first->second);
      const size_t ours = first_of(file);
      earlier[std::max(ours, theirs)] = std::min(ours, theirs);
    };
    for (const auto& [row, node] : reader.Nodes()) claim("node " + node.name);
    reader.VisitRunNames(
        [&](const RunNames& run) { claim("run " + std::string(run.container_id)); });
    readable.push_back(file);
  });
  std::map<size_t, std::vector<std::filesystem::path>> by_first;
  for (const size_t file : readable) by_first[first_of(file)].push_back(fleet.file(file).file());
  std::vector<std::vector<std::filesystem::path>> groups;
  groups.reserve(by_first.size());
  for (auto& [first, files] : by_first) groups.push_back(std::move(files));
  return groups;
}

void QuerySql(std::deque<SqlSource>& sources, const std::string& sql, const SqlReceiver& receiver) {
  if (sources.size() == 1) {
    RunStatement(*sources.front().Open(), sql, receiver);
  } else {
    RunStatement(FleetViews(sources).db(), sql, receiver);
  }
}

}  // namespace headroom
