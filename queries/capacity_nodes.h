#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queries/capacity_types.h"
#include "queries/containers.h"
#include "queries/coverage.h"

namespace headroom {

// One machine over a report's window, joined across files.
struct NodeTrack {
  struct Side {
    Curve allocatable;
    Curve used;  // By the whole machine.
    Peak machine_peak;
    Peak containers_peak;
    std::optional<double> peak_allocated;
  };

  Capacity capacity;  // At the window's end.
  Spans sampled;

  PerResource<Side> sides;

  [[nodiscard]] MaybeAmounts Allocatable() const;
  [[nodiscard]] MaybeAmounts Total() const;
  // As against one that is known only from its containers' imported rows.
  [[nodiscard]] bool WasRecorded() const { return Total().memory || Total().cpu; }
  [[nodiscard]] int64_t LastSampledMs() const { return sampled.empty() ? 0 : sampled.back().to_ms; }
};
using NodeTracks = std::map<std::string, NodeTrack>;

// Each node that the selection admits, with no more than its capacity and when it was sampled.
NodeTracks FindNodes(Fleet& fleet, const Window& window, const Selection& selection);
// Fills in the rest.
void MeasureNodes(Fleet& fleet, const Plan& plan, const Grid& grid, NodeTracks& nodes);

}  // namespace headroom
