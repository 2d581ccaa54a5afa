#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "queries/export.h"

namespace headroom {

enum class ExportFormat : uint8_t { kCsv, kJsonLines };

// Samples as the native CSV or as JSON lines. Numbers and text come back from `import` unchanged.
class ExportWriter {
 public:
  explicit ExportWriter(ExportFormat format) : format_(format) {}

  [[nodiscard]] std::string Header() const;
  void Append(const ExportedSample& exported, std::string& out);

 private:
  // The parts of a row that stay the same during a limits version: before and after its use.
  struct Constant {
    std::string before;
    std::string after;
  };

  void AppendKey(std::string_view name, std::string& out) const;
  void AppendNumber(std::string_view name, std::optional<double> number, std::string& out) const;
  [[nodiscard]] std::string Render(const std::vector<Field>& fields) const;

  ExportFormat format_;
  std::map<size_t, Constant> constants_;  // By limits version number.
  int64_t unix_ms_ = -1;
  std::string time_;
};

}  // namespace headroom
