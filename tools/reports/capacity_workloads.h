#pragma once

#include "queries/capacity/capacity.h"
#include "tools/render/document.h"

namespace headroom {

// The sections of a capacity report that are about single workloads and groups.

Section WasteSection(const CapacityReport& report);
Section RiskSection(const CapacityReport& report);
Section WorkloadSection(const CapacityReport& report);

}  // namespace headroom
