#pragma once

#include <string>
#include <vector>

#include "queries/processes.h"
#include "tools/reports/answer.h"

namespace headroom {

std::string RenderProcesses(const Plan& plan, const std::vector<RunProcesses>& runs,
                            const Output& output);

// "java (pid 412)", or "nginx (8 processes, the largest pid 31)".
std::string DescribeProcessGroup(const ProcessGroup& group);
// From `process` to `cpu_cores`.
Json ProcessGroupJson(const ProcessGroup& group);
Json ProcessGroupsJson(const ProcessList& list);
Table ProcessTableOf(const ProcessList& list);

}  // namespace headroom
