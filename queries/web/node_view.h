#pragma once

#include <string>
#include <vector>

#include "queries/events.h"
#include "queries/web/chart_steps.h"
#include "queries/web/recorders.h"
#include "queries/workloads.h"

namespace headroom {

// A workload's share of a node's memory or CPU: the sum of its runs there.
struct NodeHolder {
  WorkloadKey workload;  // Without a name, it stands for all that are not listed.
  Labels scope;
  std::map<int64_t, double> by_end_ms;  // The mean in each step.
};

struct NodeView {
  ChartSteps charts;  // Of the machine itself.
  // Those with the highest step come first, and the rest last.
  std::vector<NodeHolder> memory_holders, cpu_holders;
  std::vector<RecordedEvent> events;  // Without starts and ordinary exits.
};

// Throws NotFound for an unknown node.
NodeView QueryNodeView(Fleet& fleet, const Recorders& recorders, const std::string& name);

}  // namespace headroom
