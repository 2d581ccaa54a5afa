#pragma once

#include "recorder/collect/cgroup_run.h"

namespace headroom {

// Adds to the batch the processes of the cgroups that are due, as far as one tick's budget goes.
// The others stay due, and come first at the next tick.
void ListProcesses(const CgroupContext& context, const Tick& tick, const LiveRuns& runs,
                   Batch& batch);

}  // namespace headroom
