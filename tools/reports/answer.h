#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "queries/read/plan.h"
#include "queries/read/selection.h"
#include "queries/read/usage.h"
#include "schema/model/json.h"
#include "tools/render/csv.h"
#include "tools/render/table.h"

namespace headroom {

enum class Format : uint8_t { kTable, kJson, kCsv, kYarn };

struct Output {
  Format format = Format::kTable;
  Style style;
};

// Takes an answer piece by piece.
using Sink = std::function<void(std::string_view text)>;

// The parts that the answers of all commands have in common.

// `from`, `to`, `resolution_s`, `files_left_out` and `nodes_not_live`.
Json WindowJson(const Plan& plan);
// A sentence for each way in which the answer is not whole.
std::vector<std::string> DescribeOmissions(const Omissions& omissions);
// The same as lines above a table.
std::string OmissionsHeading(const Omissions& omissions, const Style& style);
// Those, and the window.
std::string WindowHeading(const Plan& plan, const Style& style);
// The whole document as JSON, or its list `rows_key` as CSV with the columns of `blank_row`.
std::string RenderData(const Json& document, const std::string& rows_key, const Json& blank_row,
                       Format format);

// The same for a list that may be long, and so comes last and is written as its rows are added.
class DataWriter {
 public:
  DataWriter(Json document, const std::string& rows_key, const Json& blank_row, Format format,
             Sink sink);

  void Add(const Json& row);
  void Finish();

 private:
  Sink sink_;
  std::optional<CsvColumns> csv_;
  std::string pending_;
  bool has_rows_ = false;
};

// Who a container is: from `name` to `labels`.
Json IdentityJson(const Container& container);
// Adds `usage` and `totals`.
void AddUsageJson(Json& row, Subject subject, const Usage& usage);
Json NumberJson(std::optional<double> number);
Json SecondsJson(std::optional<int64_t> duration_ms);
Json TimeJson(std::optional<int64_t> unix_ms);

// A limit, or "-" for none and "?" for unknown. An inherited one ends in "^".
std::string FormatLimit(const Limit& limit, Unit unit);
// A share of a limit, in a tone that rises with it.
Cell StrainCell(std::optional<double> ratio, double warning, double alarm);

}  // namespace headroom
