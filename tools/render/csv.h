#pragma once

#include <string>
#include <vector>

#include "schema/model/json.h"

namespace headroom {

// JSON objects as RFC 4180 CSV, with the columns of `blank_row`. Nested objects are spread out:
// usage.cpu_cores.mean becomes cpu_cores_mean. `labels` and `detail` stay JSON text. No field can
// run as a formula in a spreadsheet.
class CsvColumns {
 public:
  explicit CsvColumns(const Json& blank_row);

  [[nodiscard]] std::string Header() const;
  [[nodiscard]] std::string Line(const Json& row) const;

 private:
  std::vector<std::vector<std::string>> paths_;
};

}  // namespace headroom
