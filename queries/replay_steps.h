#pragma once

#include <cstdint>
#include <optional>

#include "queries/read/fleet.h"

namespace headroom {

// The times at which the files can show something, for walking through a recording. Where raw data
// has expired, these are the ends of the buckets from which `status` answers.

// A short window that ends at the time and holds the latest sample of all that was being sampled.
Window LatestSamplesWindow(Fleet& fleet, int64_t at_ms);

// The time at which each node is one sample further on, or further back. Gaps are passed over.
std::optional<int64_t> NextMomentMs(Fleet& fleet, int64_t at_ms);
std::optional<int64_t> PreviousMomentMs(Fleet& fleet, int64_t at_ms);
int64_t OldestMomentMs(Fleet& fleet);

}  // namespace headroom
