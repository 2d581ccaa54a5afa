#pragma once

#include <cstdint>
#include <optional>

#include "queries/advice/advice.h"
#include "queries/advice/workload_history.h"

namespace headroom {

// The cut falls between two slices. Nothing if the part before it gives no advice.
std::optional<Backtest> RunBacktest(WorkloadHistory history, int64_t slice_ms, AdvicePolicy policy);

}  // namespace headroom
