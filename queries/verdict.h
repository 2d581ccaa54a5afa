#pragma once

#include <cstdint>
#include <optional>

#include "queries/memory_shape.h"

namespace headroom {

// What went wrong with a run, as far as its samples show.
enum class Verdict : uint8_t {
  kNone,  // Nothing did.
  kUnclear,
  kHeapLeak,
  kFullTmpfs,  // Or one that is filling.
  kKernelLeak,
  kLeak,  // Of several kinds of memory, or of an unknown kind.
  kSpike,
  kThrashing,
  kTaskLimit,
};

// A run's paging in its last minute.
struct Paging {
  int64_t duration_ms = 0;
  double refault_bytes = 0;
  double major_faults = 0;
  double cache_bytes = 0;  // The most that it had room for.
  std::optional<double> pressure_ratio;
  bool is_at_limit = false;
};

struct Symptoms {
  MemoryShape shape;
  Paging paging;
  std::optional<double> limit_bytes;
  bool was_oom_killed = false;  // It, or one of its processes within the window.
  bool ended_abnormally = false;
  bool met_task_limit = false;
};

Verdict VerdictOn(const Symptoms& symptoms);

}  // namespace headroom
