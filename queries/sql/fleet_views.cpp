#include "queries/sql/fleet_views.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "queries/read/fleet.h"
#include "schema/db/views.h"
#include "schema/extension/extension.h"
#include "schema/extension/virtual_table.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// The type of value for which a filter on this column is handed on to each file.
std::optional<int> FilterTypeOf(std::string_view column) {
  if (column == "unix_ms") return SQLITE_INTEGER;
  for (const std::string_view text : {"time", "name", "container_id", "workload", "node"}) {
    if (column == text) return SQLITE_TEXT;
  }
  return std::nullopt;
}

std::optional<std::string_view> OperatorOf(int constraint) {
  static const std::map<int, std::string_view> kOperators{{SQLITE_INDEX_CONSTRAINT_EQ, "="},
                                                          {SQLITE_INDEX_CONSTRAINT_GT, ">"},
                                                          {SQLITE_INDEX_CONSTRAINT_GE, ">="},
                                                          {SQLITE_INDEX_CONSTRAINT_LT, "<"},
                                                          {SQLITE_INDEX_CONSTRAINT_LE, "<="}};
  const auto found = kOperators.find(constraint);
  return found == kOperators.end() ? std::nullopt : std::optional(found->second);
}

// The others are small enough to copy once for each query, after which SQLite can index them.
bool IsTimeSeries(std::string_view view) {
  return view.find("samples") != std::string_view::npos || view == "histograms" ||
         view == "processes" || view == "recorder_health";
}

}  // namespace

// One view, read from each file in turn.
struct FleetViews::Table {
  Table(sqlite3* /*db*/, void* context) : view(*static_cast<View*>(context)) {
    const std::shared_ptr<Connection> first = view.fleet->Open(0);
    for (Cursor column = first->Query("SELECT name, type FROM pragma_table_info(?)", view.name);
         column.Next();) {
      names.push_back(column.Text(0));
      definitions.push_back(fmt::format("\"{}\" {}", column.Text(0), column.Text(1)));
    }
  }

  [[nodiscard]] std::string Columns() const { return Join(definitions, ", "); }

  // The plan's text has the columns to select, and then a line for each filter.
  int Plan(sqlite3_index_info& plan) const {
    std::vector<std::string> selected;
    selected.reserve(names.size());
    for (size_t column = 0; column < names.size(); ++column) {
      // The last bit stands for all further columns.
      const bool is_used = ((plan.colUsed >> std::min<size_t>(column, 63)) & 1) != 0;
      selected.push_back(is_used ? '"' + names[column] + '"' : "NULL");
    }
    std::string text = Join(selected, ", ");
    int filters = 0;
    for (int index = 0; index < plan.nConstraint; ++index) {
      const auto& constraint = plan.aConstraint[index];
      const std::optional<std::string_view> comparison = OperatorOf(constraint.op);
      if (!comparison || constraint.iColumn < 0 || !IsPlainAndUsable(plan, index) ||
          !FilterTypeOf(names[constraint.iColumn])) {
        continue;
      }
      plan.aConstraintUsage[index].argvIndex = ++filters;
      text += fmt::format("\n{} {}", names[constraint.iColumn], *comparison);
    }
    plan.idxStr = sqlite3_mprintf("%s", text.c_str());
    plan.needToFreeIdxStr = 1;
    // A filter saves less than half, so that SQLite never answers an OR by two scans. It would
    // match their rows by id, and these have none that lasts.
    plan.estimatedRows = filters > 0 ? 750'000 : 1'000'000;
    plan.estimatedCost = static_cast<double>(plan.estimatedRows);
    return plan.idxStr == nullptr ? SQLITE_NOMEM : SQLITE_OK;
  }

  class Scan {
   public:
    explicit Scan(Table& table) : view_(table.view) {}

    void Start(int /*plan_number*/, std::string_view plan, std::span<sqlite3_value*> values) {
      sql_ = fmt::format("SELECT {} FROM {} WHERE 1", TakeUntil(plan, '\n'), view_.name);
      values_.clear();
      for (sqlite3_value* value : values) {
        const std::string_view filter = TakeUntil(plan, '\n');
        // SQLite applies each filter again, so one that needs a conversion can be left to it.
        if (FilterTypeOf(filter.substr(0, filter.find(' '))) != sqlite3_value_type(value)) continue;
        sql_ += fmt::format(" AND {} ?", filter);
        values_.emplace_back(sqlite3_value_dup(value), sqlite3_value_free);
      }
      rows_.reset();
      next_source_ = 0;
    }

    bool Next() {
      const std::deque<SqlSource>& sources = view_.fleet->sources_;
      try {
        while (!rows_ || !rows_->Next()) {
          rows_.reset();
          if (next_source_ == sources.size()) return false;
          source_ = view_.fleet->Open(next_source_++);
          sqlite3_stmt* rows = rows_.emplace(source_->handle(), sql_).get();
          for (int index = 0; index < std::ssize(values_); ++index)
            sqlite3_bind_value(rows, index + 1, values_[index].get());
        }
      } catch (const std::runtime_error& failure) {
        throw Error(fmt::format("cannot read {}: {}", sources[next_source_ - 1].file().string(),
                                failure.what()));
      }
      ++row_id_;
      return true;
    }

    [[nodiscard]] int64_t RowId() const { return row_id_; }
    void Give(int column, sqlite3_context* result) {
      if (rows_) rows_->Give(column, result);
    }

   private:
    const View& view_;
    std::string sql_;
    std::vector<std::unique_ptr<sqlite3_value, void (*)(sqlite3_value*)>> values_;
    size_t next_source_ = 0;
    std::shared_ptr<Connection> source_;
    std::optional<SqlStatement> rows_;
    int64_t row_id_ = 0;
  };

  const View& view;
  std::vector<std::string> names;
  std::vector<std::string> definitions;
};

FleetViews::FleetViews(std::deque<SqlSource>& sources)
    : sources_(sources),
      kept_open_(std::min(sources.size(), MostOpenFiles())),
      db_(":memory:", SQLITE_OPEN_READWRITE) {
  AddWeightedPercentile(db_.handle());
  for (const std::string& name : SqlViewNames()) {
    const std::string table = "_each_" + name;
    if (VirtualTable<Table>::Register(db_.handle(), table,
                                      &views_.emplace_back(View{this, name})) != SQLITE_OK) {
      throw Error(sqlite3_errmsg(db_.handle()));
    }
    db_.RunScript(fmt::format(
        "CREATE TEMP VIEW {} AS WITH rows AS {} MATERIALIZED (SELECT * FROM {}) SELECT * FROM rows",
        name, IsTimeSeries(name) ? "NOT" : "", table));
  }
}

std::shared_ptr<Connection> FleetViews::Open(size_t source) {
  const bool stays_open = source < kept_open_.size();
  if (stays_open && kept_open_[source]) return kept_open_[source];
  std::shared_ptr<Connection> opened = sources_[source].Open();
  opened->RunScript("PRAGMA cache_size = -512");
  if (stays_open) kept_open_[source] = opened;
  return opened;
}

std::vector<std::string> SqlViewNames() {
  std::vector<std::string> names = ViewNames();
  names.emplace_back("all_samples");
  std::ranges::sort(names);
  return names;
}

}  // namespace headroom
