#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headroom {

struct Cost {
  double wall_ms = 0;
  double cpu_ms = 0;
  int64_t peak_rss_bytes = 0;
  int64_t written_bytes = 0;  // Handed to write calls, whether or not they reached the disk.
};

// Reaps a child, and gives all but its wall time. Throws if it fails.
Cost AwaitCost(int child, const std::string& name);
// Of a whole process, its start included. Its output is discarded. Throws if it fails.
Cost MeasureCommand(std::vector<std::string> words);
// The run with the median wall time.
Cost MedianOfRuns(const std::vector<std::string>& words);

}  // namespace headroom
