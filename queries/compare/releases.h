#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queries/compare/comparison.h"

namespace headroom {

// What to compare. With nothing given: the last two images, or else a job's last run and those
// before it.
struct CompareRequest {
  std::string by;  // A label that stands for the image.
  // Values of it. Each may be a glob, or an image's tag.
  std::optional<std::string> before;
  std::optional<std::string> after;
  // Either of these compares two windows instead.
  std::optional<int64_t> split_ms;
  std::optional<int64_t> baseline_end_ms;  // Of a window as long as the one that is asked for.
};

struct Comparisons {
  Plan plan;
  std::vector<Comparison> workloads;  // In order of name; never empty.
};

// For each selected workload that has two sides. Throws Error, with what to try, if none has.
Comparisons QueryComparisons(Fleet& fleet, const Window& window, const Selection& selection,
                             const CompareRequest& request);

}  // namespace headroom
