#pragma once

#include <string>
#include <vector>

#include "schema/model/json.h"

namespace headroom {

// JSON objects as RFC 4180 CSV, with the columns of `blank_row`. Nested objects are spread out:
// usage.cpu_cores.mean becomes cpu_cores_mean. `labels` and `detail` stay JSON text.
class CsvColumns {
 public:
  explicit CsvColumns(const Json& blank_row);

  [[nodiscard]] std::string Header() const;
  [[nodiscard]] std::string Line(const Json& row) const;

 private:
  std::vector<std::vector<std::string>> paths_;
};

// One field. Text that a spreadsheet would run as a formula gets an apostrophe before it.
std::string CsvField(const Json& value);

}  // namespace headroom
