#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/db/file_health.h"
#include "tools/reports/answer.h"

namespace headroom {

// What `check` found.
struct Checkup {
  enum class Result : uint8_t { kOk, kWarning, kFailed };
  struct Check {
    std::string subject;  // "host", or a file.
    std::string name;
    Result result = Result::kOk;
    std::string detail;
  };

  std::vector<Check> checks;
  std::vector<Identity> discovered;
  std::vector<std::string> unmatched_cgroups;
  std::vector<FileHealth> files;

  // Adds the file and the checks that follow from its figures.
  void AddFile(const FileHealth& health, int64_t now_ms);
  [[nodiscard]] bool failed() const;
};

std::string RenderCheckup(const Checkup& checkup, const Output& output);

}  // namespace headroom
