#pragma once

#include <span>

#include "queries/capacity/commitment.h"
#include "queries/capacity/curves.h"
#include "queries/capacity/trend.h"

namespace headroom {

// One resource of all that was selected.
struct Outlook {
  Curve capacity;  // Allocatable, on the nodes that were being sampled.
  Curve machines;  // Their use, in containers or not.
  SummedCurves containers;
  Commitment commitment;
  // The machines' use against their size; without node data, the containers' against the
  // size that was given for their nodes.
  Forecast use_forecast;
  bool forecasts_machines = false;
  Forecast allocation_forecast;
};

// Takes outlooks with their containers' curves, and fills in the machines and the forecasts.
// `machines` and `containers` are the series that those sums are of.
void LookAhead(Fleet& fleet, const Plan& plan, const Grid& grid, const NodeTracks& nodes,
               std::span<const Series* const> machines, std::span<const Series* const> containers,
               bool has_whole_nodes, PerResource<Outlook>& outlooks);

}  // namespace headroom
