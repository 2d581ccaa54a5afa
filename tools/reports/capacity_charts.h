#pragma once

#include "queries/capacity/capacity.h"
#include "tools/render/document.h"

namespace headroom {

// Capacity, allocation and use over time.
Chart OutlookChart(const CapacityReport& report, Resource resource);
// A workload's use against its limit and the advice.
RowDetail WorkloadDetail(const CapacityReport& report, const CapacityWorkload& workload);

}  // namespace headroom
