#pragma once

#include <cstdint>
#include <string>

#include "queries/containers.h"
#include "queries/plan.h"
#include "queries/usage.h"
#include "schema/model/json.h"
#include "tools/render/table.h"

namespace headroom {

enum class Format : uint8_t { kTable, kJson, kCsv, kYarn };

struct Output {
  Format format = Format::kTable;
  Style style;
};

// The parts that the answers of all commands have in common.

// `from`, `to` and `resolution_s`.
Json WindowJson(const Plan& plan);
// The window as a table's first line.
std::string WindowHeading(const Plan& plan, const Style& style);
// The whole document as JSON, or its list `rows_key` as CSV with the columns of `blank_row`.
std::string RenderData(const Json& document, const std::string& rows_key, const Json& blank_row,
                       Format format);

// Who a container is: from `name` to `labels`.
Json IdentityJson(const Container& container);
// Adds `usage` and `totals`.
void AddUsageJson(Json& row, Subject subject, const Usage& usage);
Json NumberJson(std::optional<double> number);
Json TimeJson(std::optional<int64_t> unix_ms);

// A limit, or "-" for none and "?" for unknown. An inherited one ends in "^".
std::string FormatLimit(const Limit& limit, Unit unit);
// A share of a limit, in a tone that rises with it.
Cell StrainCell(std::optional<double> ratio, double warning, double alarm);

}  // namespace headroom
