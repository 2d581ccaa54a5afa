#pragma once

#include <string>

#include "schema/model/json.h"

namespace headroom {

// A list of JSON objects as RFC 4180 CSV, with the columns of `blank_row`. Nested objects are
// spread out: usage.cpu_cores.mean becomes cpu_cores_mean. `labels` and `detail` stay JSON text.
std::string RenderCsv(const Json& rows, const Json& blank_row);

// One field. Text that a spreadsheet would run as a formula gets an apostrophe before it.
std::string CsvField(const Json& value);

}  // namespace headroom
