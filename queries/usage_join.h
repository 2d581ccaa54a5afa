#pragma once

#include <cstdint>

#include "queries/usage.h"

namespace headroom {

// Where a Usage was measured.
struct UsageSource {
  Fleet& fleet;
  const Plan& plan;
  Recording& recording;
  Subject subject;
  int64_t row = 0;
};

// Adds the same container's or node's use from another file, and returns whether that has the
// newest sample. No time counts twice.
bool JoinUsage(Usage& known, Usage other, const UsageSource& of_other);

}  // namespace headroom
