#pragma once

#include <cstdint>
#include <vector>

#include "queries/fleet.h"
#include "schema/model/tier.h"

namespace headroom {

// A part of a window, and the tier that answers it. A rollup's part is whole buckets.
struct Piece {
  Tier tier = Tier::kRaw;
  Window window;
};

// How a window is answered: coarse tiers in the middle, and finer ones only at the edges.
struct Plan {
  Window window;              // Wider than what was asked where the finer data has expired.
  std::vector<Piece> pieces;  // In order of time.
  int64_t resolution_ms = 0;  // Of the finest data that is left at its start.
};

struct PlanNeeds {
  bool histograms = false;
  // Buckets that reach past the window's end will do, where they hold nothing later.
  bool open_end = false;
  Tier coarsest =
      Tier::kDay;  // Used only where the finer tiers have expired, if coarser than this.
};

// One plan serves all files, so that all nodes answer for the same window.
Plan PlanWindow(Fleet& fleet, const Window& window, const PlanNeeds& needs);

// A window in the coarsest pieces that fit, whether or not their data is left.
std::vector<Piece> PiecesOf(const Window& window, Tier coarsest, bool with_histograms);

// Whether no file has lost any of the tier's data in the window.
bool IsIntact(Fleet& fleet, const Piece& piece, bool with_histograms);

}  // namespace headroom
