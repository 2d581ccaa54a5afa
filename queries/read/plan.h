#pragma once

#include <cstdint>
#include <vector>

#include "queries/read/fleet.h"

namespace headroom {

// How a window is answered: by coarse tiers in the middle, and by finer ones only at the edges.
// For example, Monday 09:58:30 to Wednesday 01:07:00 is read as:
//
//   raw samples    Monday 09:58:30 to 10:00
//   hours          Monday 10:00 to midnight
//   one day        Tuesday
//   one hour       Wednesday 00:00 to 01:00
//   five minutes   01:00 to 01:05
//   raw samples    01:05 to 01:07
//
// If Monday's raw samples have expired, the start moves back to 09:55, the edge of a bucket that is
// still there, and the resolution becomes five minutes. An edge is never cut short.
struct Plan {
  Window window;                  // Wider than what was asked where the finer data has expired.
  std::vector<Segment> segments;  // In order of time.
  int64_t resolution_ms = 0;      // Of the finest data that is left at its start.
  Omissions omissions;
};

struct PlanNeeds {
  bool histograms = false;
  // Buckets that reach past the window's end will do, where they hold nothing later.
  bool open_end = false;
  // A coarser tier is used only where the finer ones have expired.
  Tier coarsest = Tier::kDay;
};

// One plan serves all files, so that all nodes answer for the same window.
Plan PlanWindow(Fleet& fleet, const Window& window, const PlanNeeds& needs);
// For an answer that reads no samples.
Plan PlanWithoutSamples(const Fleet& fleet, const Window& window);

// A window in the coarsest segments that fit, whether or not their data is left.
std::vector<Segment> SegmentsOf(const Window& window, Tier coarsest, bool with_histograms);

// Whether no file has lost any of the tier's data in the window.
bool IsIntact(Fleet& fleet, const Segment& segment, bool with_histograms);

}  // namespace headroom
