#pragma once

#include <cstdint>
#include <string>

#include "queries/read/fleet.h"

namespace headroom {

struct Liveness {
  bool healthy = false;  // Every file could be read, and has a recent sample.
  std::string json;
};
Liveness RenderLiveness(Fleet& fleet, int64_t now_ms);

}  // namespace headroom
