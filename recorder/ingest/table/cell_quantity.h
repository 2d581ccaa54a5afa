#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/ingest/table/columns.h"

namespace headroom {

// Reads the cells that are more than a number: 512Mi, 250m, 12%, 01:30:00 or 512MiB / 2GiB.
class QuantityReader {
 public:
  using AskMark = std::function<char()>;

  // The two functions give the decimal mark of a plain number, and of one before a unit. Where a
  // cell reads two ways, `notes` is told which way was taken.
  QuantityReader(const ImportOptions& options, bool keeps_percentages, AskMark mark_of_number,
                 AskMark mark_of_quantity, std::vector<std::string>& notes);

  // In the column's unit, before its factor. Nothing if the cell is no such quantity.
  std::optional<double> Read(std::string_view cell, const BoundColumn& column,
                             const std::string& header);

 private:
  std::optional<double> Percentage(std::string_view cell, const BoundColumn& column,
                                   const std::string& header);
  [[nodiscard]] std::optional<double> Seconds(std::string_view cell) const;
  std::optional<double> Bytes(std::string_view cell, const BoundColumn& column,
                              const std::string& header);
  [[nodiscard]] std::string WithPlainNumber(std::string_view cell) const;

  const ImportOptions& options_;
  bool keeps_percentages_;
  AskMark mark_of_number_;
  AskMark mark_of_quantity_;
  std::vector<std::string>& notes_;
  SlotSet noted_;
};

}  // namespace headroom
