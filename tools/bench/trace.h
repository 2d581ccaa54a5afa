#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tools/bench/simulation.h"

namespace headroom {

// A month of Bitbrains' machines, at five-minute steps.
struct Trace {
  struct Row {
    int64_t unix_ms = 0;
    Activity activity;
    double cpu_limit_cores = 0;
    double memory_limit_bytes = 0;
  };

  std::string database;  // As `import` made it.
  std::vector<std::vector<Row>> machines;
  std::vector<std::string> names;  // Of the machines.

  // Containers that follow the machines between their rows, with noise in each sample.
  [[nodiscard]] ActivityAt Replay(int64_t start_ms) const;
};

// From $HEADROOM_TEST_DATA/bitbrains/NAME.tar.xz. It imports that into `folder` once.
Trace LoadTrace(const std::filesystem::path& folder, const std::string& name = "rnd-2013-8");

}  // namespace headroom
