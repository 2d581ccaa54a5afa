#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "queries/advice/advice.h"
#include "queries/capacity/outlook.h"
#include "queries/capacity/packing.h"

namespace headroom {

// The running containers in nodes of one size, with one kind of requests.
struct Placement {
  struct Later {
    int64_t months = 0;
    std::optional<int64_t> nodes;
    std::optional<int64_t> needed_days;  // Of history, where there is too little for `nodes`.
  };

  Packing packing;
  int64_t unplaced_containers = 0;
  std::vector<std::string> unplaced;  // The pods or containers that fit no node, largest first.
  std::vector<Later> later;           // In 3, 6 and 12 months.
};

struct NodesNeeded {
  MaybeAmounts node_size;
  int64_t containers = 0;  // That a scheduler places.
  int64_t unadvised = 0;   // These count with today's requests.
  int64_t services = 0;    // That belong to their machine, and are left out.
  Placement advised;
  Placement allocated;
};

// What `node_size` leaves out is that of the node with most memory. Nothing if no size is known,
// or nothing runs.
std::optional<NodesNeeded> CountNodesNeeded(
    std::span<const RunTrack> runs, const std::function<const Sizing&(const RunTrack&)>& advice_for,
    const NodeTracks& nodes, MaybeAmounts node_size, const PerResource<Outlook>& outlooks);

}  // namespace headroom
