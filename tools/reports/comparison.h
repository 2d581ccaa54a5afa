#pragma once

#include <string>

#include "queries/compare/releases.h"
#include "tools/reports/answer.h"

namespace headroom {

// CSV has a row for each figure of each workload.
std::string RenderComparisons(const Comparisons& answer, const Output& output);

}  // namespace headroom
