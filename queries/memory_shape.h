#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "schema/model/time.h"

namespace headroom {

struct MemoryPoint {
  int64_t unix_ms = 0;
  double bytes = 0;
};

// How a container's memory moved up to its last sample.
struct MemoryShape {
  enum class Kind : uint8_t {
    kUnknown,  // Too few samples.
    kSteady,
    kLeak,         // It grew along a straight line.
    kSpike,        // It rose well above its usual level.
    kUnseenSpike,  // It hit its limit between two samples that were far below it.
  };

  Kind kind = Kind::kUnknown;
  double from_bytes = 0;
  double to_bytes = 0;
  int64_t duration_ms = 0;  // Of the rise.
};

// `recent` and `lifelong` are in order of time; the latter may be coarser, or empty. `hit_bytes` is
// a limit that it is known to have hit.
MemoryShape ShapeOf(std::span<const MemoryPoint> recent, std::span<const MemoryPoint> lifelong,
                    std::optional<double> hit_bytes);

}  // namespace headroom
