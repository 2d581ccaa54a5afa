#pragma once

#include <string>

#include "queries/capacity/capacity.h"
#include "tools/render/document.h"
#include "tools/reports/answer.h"

namespace headroom {

// For people.
Document CapacityDocument(const CapacityReport& report);

// For programs: all of it as JSON, or as CSV its groups, which without `by` are the workloads.
std::string RenderCapacityData(const CapacityReport& report, Format format);

}  // namespace headroom
