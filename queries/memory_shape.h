#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "schema/model/time.h"

namespace headroom {

// The memory that could not be dropped at one time, and those of its parts that are known.
struct MemoryPoint {
  int64_t unix_ms = 0;
  double bytes = 0;
  double anon_bytes = 0;
  double shmem_bytes = 0;
  double kernel_bytes = 0;
};

// How a container's memory moved up to its last sample, once it had started up.
struct MemoryShape {
  enum class Kind : uint8_t {
    kUnknown,  // Too few samples.
    kSteady,
    kLeak,         // It grew along a straight line.
    kSpike,        // It rose well above its usual level.
    kUnseenSpike,  // It hit its limit between two samples that were far below it.
    kUnclear,      // None of these.
  };

  Kind kind = Kind::kUnknown;
  // Where a rise began and ended. Otherwise the usual level (if unclear, the lowest) and the top.
  MemoryPoint from;
  MemoryPoint to;

  [[nodiscard]] bool is_rise() const { return kind == Kind::kLeak || kind == Kind::kSpike; }
};

struct MemoryCourse {
  std::span<const MemoryPoint> recent;    // In order of time, like the next.
  std::span<const MemoryPoint> lifelong;  // It may be coarser, or empty.
  bool recent_is_whole_life = false;
  std::optional<double> hit_bytes;  // A limit that it is known to have hit.
  // The highest working set, where the recording does not tell a tmpfs from cache.
  std::optional<double> maybe_tmpfs_bytes;
};
MemoryShape ShapeOf(const MemoryCourse& course);

}  // namespace headroom
