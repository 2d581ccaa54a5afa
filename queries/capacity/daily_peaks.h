#pragma once

#include <cstdint>
#include <span>

#include "queries/capacity/types.h"
#include "queries/read/scan.h"

namespace headroom {

// The peak of a sum within each step is at least its mean or its largest term's maximum, and at
// most the sum of its terms' maxima.
struct PeakBounds {
  Curve lower;
  Curve upper;
};

// Reads the hours that may hold a day's peak at the finest resolution that all days still have, and
// raises `lower` to what it finds. Returns the span of the means that it then rests on, or 0 for
// samples.
int64_t FindDailyPeaks(Fleet& fleet, const Plan& plan, const Grid& grid, Subject subject,
                       std::span<const Series* const> series, PerResource<PeakBounds>& bounds);

}  // namespace headroom
