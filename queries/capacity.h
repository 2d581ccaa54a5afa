#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queries/advice.h"
#include "queries/capacity_commitment.h"
#include "queries/capacity_curves.h"
#include "queries/packing.h"
#include "queries/risk.h"
#include "queries/trend.h"

namespace headroom {

struct CapacityRequest {
  std::string by;
  AdvicePolicy policy = AdvicePolicy::kHeadroom;
  MaybeAmounts node_size;  // To pack into. What it leaves out is that of the largest node.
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
  std::optional<double> wasted_cost;
  PerResource<Peak> peak;  // For a workload, only `amount`: the most that one replica used.
};

struct CapacityWorkload {
  CapacityLine line;
  Limits limits;  // Of its newest run, or of the running one with the highest memory limit.
  Sizing advised;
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

// One resource of all that was selected.
struct Outlook {
  Curve capacity;  // Allocatable, on the nodes that were being sampled.
  Curve machines;  // Their use, in containers or not.
  SummedCurves containers;
  Commitment commitment;
  // The machines' use against their size; without node data, the containers' against their
  // allocation.
  Forecast use_forecast;
  bool forecasts_machines = false;
  Forecast allocation_forecast;
};

// The containers that run at the window's end, in nodes of one size.
struct NodesNeeded {
  MaybeAmounts node_size;
  int64_t containers = 0;
  int64_t unadvised = 0;  // These count with their allocation, or else their highest use.
  Packing advised;
  Packing allocated;  // With today's allocations, or else the highest use.
};

struct CapacityReport {
  Plan plan;
  CapacityRequest request;
  Grid grid;
  Grid plot_grid;
  Window advice_window;
  Spans sampled;        // When any node was.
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
