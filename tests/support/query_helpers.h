#pragma once

#include <string>
#include <vector>

#include "queries/read/present.h"
#include "queries/status.h"

namespace headroom {

inline Fleet FleetOf(const std::vector<std::filesystem::path>& files) { return Fleet(files); }

// Over the given time up to the newest sample.
inline Status StatusOver(const std::string& file, int64_t length_ms,
                         const Selection& selection = {}) {
  Fleet fleet = FleetOf({file});
  return QueryStatus(fleet, ResolveWindow(fleet, {.length_ms = length_ms}, 0), selection);
}

}  // namespace headroom
