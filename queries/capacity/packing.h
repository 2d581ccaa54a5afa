#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "queries/capacity/types.h"

namespace headroom {

using Footprint = PerResource<double>;

struct Packing {
  int64_t nodes = 0;
  int64_t fewest_nodes = 0;       // No packing can do better: the totals alone need this many.
  std::vector<size_t> too_large;  // Which fit no node, and are left out; largest first.
  Footprint total;                // Of those that were placed.
};

// First fit, in decreasing order of each container's larger share of a node. A resource that the
// node's size leaves out does not constrain.
Packing Pack(const std::vector<Footprint>& containers, const MaybeAmounts& node);

}  // namespace headroom
