#pragma once

#include <string>

#include "schema/model/metric.h"

namespace headroom {

inline constexpr Metric kLastMetricOfFormat1 = Metric::kOomKillsPerSample;

// Rewrites a closed file with only the tables and columns of format 1.
void RewriteAsFormat1(const std::string& file);

}  // namespace headroom
