#pragma once

#include <string>

#include "queries/advice/advice.h"
#include "tools/reports/answer.h"

namespace headroom {

std::string RenderAdvice(const Advice& advice, const Output& output);

// One entry of the JSON list `workloads`.
Json WorkloadAdviceJson(const WorkloadAdvice& workload);

}  // namespace headroom
