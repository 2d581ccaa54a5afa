#pragma once

#include <cstdint>
#include <optional>

#include "queries/advice/evidence.h"

namespace headroom {

// How far ahead advice looks from a history of this length: thrice as far, up to 30 days.
int64_t AdviceReachMs(int64_t history_ms);

// A steady rise of a workload's memory peaks, up to its newest.
struct MemoryGrowth {
  double bytes_per_day = 0;
  double level_bytes = 0;  // Now, on a day as far above the line as any has been.
  int64_t reach_ms = 0;    // Of the part of the history that rose.

  [[nodiscard]] double BytesAfter(int64_t duration_ms) const {
    return level_bytes + (bytes_per_day * static_cast<double>(duration_ms) / kDayMs);
  }
};

// Over the whole history, its last weeks or days, or the hours of one running run: whichever leads
// highest.
std::optional<MemoryGrowth> FindMemoryGrowth(const Evidence& evidence);

}  // namespace headroom
