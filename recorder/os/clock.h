#pragma once

#include <cstdint>

#include "schema/model/batch.h"

namespace headroom {

// The seam through which tests set the time.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant Now() const = 0;
  // Cheap enough to ask once per container.
  [[nodiscard]] virtual int64_t MonotonicUs() const = 0;
};

const Clock& SystemClock();

// The CPU time of the calling thread.
int64_t ThreadCpuUs();

}  // namespace headroom
