#pragma once

#include <functional>

#include "recorder/agent/agent.h"
#include "tools/cli/command.h"

namespace headroom {

// What `run` and `watch` have in common.

Options TreeFlags();
// The name is empty if none is given.
AgentSpec AgentSpecOf(const Arguments& arguments);
// Calls `record` with the options, prints the summary, and returns the exit status.
int RecordTree(const Arguments& arguments, AgentSpec spec,
               const std::function<AgentResult(const AgentOptions&)>& record);

}  // namespace headroom
