#pragma once

#include <cstdint>
#include <optional>

#include "queries/advice.h"
#include "queries/workload_history.h"

namespace headroom {

// The cut falls between two slices. Nothing if the part before it gives no advice.
std::optional<Backtest> RunBacktest(const WorkloadHistory& history, int64_t slice_ms,
                                    AdvicePolicy policy);

}  // namespace headroom
