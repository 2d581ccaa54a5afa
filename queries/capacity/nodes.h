#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queries/capacity/types.h"
#include "queries/read/scan.h"

namespace headroom {

// One machine over a report's window, joined across files.
struct NodeTrack {
  struct Side {
    Curve allocatable;
    Curve used;  // By the whole machine.
    Curve highest;
    Peak machine_peak;
    Peak containers_peak;
    std::optional<double> peak_allocated;
  };

  Capacity capacity;  // At the window's end.
  Spans sampled;      // Within the window.
  bool is_sampled_at_end = false;
  bool is_recorded = false;  // Otherwise it is known only from its containers' imported rows.
  PerResource<Side> sides;

  [[nodiscard]] MaybeAmounts Allocatable() const;
  [[nodiscard]] MaybeAmounts Total() const;
  [[nodiscard]] int64_t LastSampledMs() const { return sampled.empty() ? 0 : sampled.back().to_ms; }
};
using NodeTracks = std::map<std::string, NodeTrack>;

// The nodes that the selection admits.
std::deque<Node> SelectNodes(Fleet& fleet, const Plan& plan, const Selection& selection);
// A node whose size is unknown gets `given_size`.
NodeTracks MeasureNodes(Fleet& fleet, const Plan& plan, const Grid& grid,
                        const std::deque<Node>& nodes, const MaybeAmounts& given_size);

}  // namespace headroom
