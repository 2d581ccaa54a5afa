#include "tools/reports/sql.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace headroom {
namespace {

constexpr size_t kMostSqlTableRows = 100'000;

// As the sqlite3 shell prints it, to 15 digits. NULL is "?", since blank would hide it.
std::string SqlCellText(const Json& value) {
  if (value.is_null()) return "?";
  if (value.is_number_float()) return fmt::format("{:.15g}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace

SqlWriter::SqlWriter(const std::vector<std::string>& columns, const Omissions& omissions,
                     const Output& output, Sink sink)
    : style_(output.style), sink_(std::move(sink)), heading_(OmissionsHeading(omissions, style_)) {
  if (output.format == Format::kTable) {
    for (const std::string& column : columns) table_.columns.push_back({Cell(column).text});
    return;
  }
  Json blank_row = Json::object();
  for (const std::string& column : columns) blank_row[column] = nullptr;
  data_.emplace(Json{{"columns", columns},
                     {"files_left_out", WindowJson({.omissions = omissions})["files_left_out"]}},
                "rows", blank_row, output.format, sink_);
}

void SqlWriter::Add(const Json& row) {
  if (data_) {
    data_->Add(row);
    return;
  }
  if (table_.rows.size() == kMostSqlTableRows) {
    throw TooLarge(fmt::format("that is over {} rows: add a LIMIT, or give --format csv or json",
                               kMostSqlTableRows));
  }
  std::vector<Cell>& cells = table_.rows.emplace_back();
  for (const Json& value : row) {
    if (value.is_string()) table_.columns[cells.size()].kind = Column::Kind::kText;
    cells.emplace_back(SqlCellText(value));
  }
}

void SqlWriter::Finish() {
  if (data_) {
    data_->Finish();
  } else {
    sink_(heading_ + (table_.rows.empty() ? "No rows.\n" : RenderTable(table_, style_)));
  }
}

}  // namespace headroom
