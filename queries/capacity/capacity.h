#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "queries/advice/advice.h"
#include "queries/capacity/nodes_needed.h"
#include "queries/capacity/risk.h"

namespace headroom {

struct CapacityRequest {
  std::string by;
  AdvicePolicy policy = AdvicePolicy::kHeadroom;
  MaybeAmounts node_size;  // To pack into, and of the nodes whose size is not recorded.
  MaybeAmounts prices;     // Of a GiB-hour and a core-hour.
  bool plots = false;      // Whether to keep each workload's use over time.
};

// The total, a workload, or one value of the `by` key.
struct CapacityLine {
  std::string key;  // Empty for the total, and for the unlabelled.
  int64_t runs = 0;
  int64_t running = 0;
  double covered_ms = 0;
  double lived_ms = 0;
  PerResource<Spend> spend;
  std::optional<double> allocated_cost;
  std::optional<double> used_cost;
  std::optional<double> wasted_cost;
  PerResource<Peak> peak;  // For a workload, only `amount`: the most that one replica used.
};

struct CapacityWorkload {
  WorkloadKey key;
  CapacityLine line;
  std::set<std::string> groups;  // Its runs' values of `by`, or else of the label `team`.
  Limits limits;  // Of its newest run, or of the running one with the highest memory limit.
  Sizing advised;
  bool backtest_failed = false;
  WorkloadPlot plot;
};

struct CapacityNode {
  std::string node;
  double coverage = 0;
  PerResource<Commitment> commitment;
  PerResource<Peak> machine_peak;
  PerResource<Peak> containers_peak;
  PerResource<std::optional<double>> peak_allocated;
  PerResource<Forecast> forecast;  // Of the machine's use.
};

struct CapacityReport {
  Plan plan;
  CapacityRequest request;
  Grid grid;
  Grid plot_grid;
  std::vector<std::pair<std::string, std::string>> filters;
  bool has_whole_nodes = true;  // No filter leaves out some containers of a node.
  Spans sampled;                // When any node was.
  double coverage = 0;  // The share of the window that was sampled, as a mean over the nodes.
  int64_t recorded_nodes = 0;
  PerResource<Outlook> outlook;
  CapacityLine total;
  std::vector<CapacityWorkload> workloads;  // Most waste first, like the groups.
  std::vector<CapacityLine> groups;
  std::vector<CapacityNode> nodes;
  std::vector<Risk> risks;
  std::optional<NodesNeeded> nodes_needed;  // Absent without a node size.
  MaybeAmounts freed;  // By the advice, from the running containers that have an allocation.
};

// docs/report.md has the methods.
CapacityReport QueryCapacity(Fleet& fleet, const Window& window, const Selection& selection,
                             const CapacityRequest& request);

}  // namespace headroom
