#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/reports/answer.h"

namespace headroom {

// Writes the rows of a query as they come. Only a table waits for all, to size its columns.
class SqlWriter {
 public:
  SqlWriter(const std::vector<std::string>& columns, const Omissions& omissions,
            const Output& output, Sink sink);

  // Throws TooLarge for a table that grows too long.
  void Add(const Json& row);
  void Finish();

 private:
  Style style_;
  Sink sink_;
  std::string heading_;
  Table table_;
  std::optional<DataWriter> data_;
};

}  // namespace headroom
