#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/description.h"

namespace headroom {

// Asks each runtime in turn, the most specific first. `path` lies below a cgroup mount and has no
// leading slash. It reads no file, since it runs on the sampling path.
std::optional<Classification> Classify(std::string_view path);

}  // namespace headroom
