#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/description.h"
#include "recorder/os/directory.h"

namespace headroom {

// Asks each runtime in turn, the most specific first. `path` lies below a cgroup mount and has no
// leading slash. It reads no file, since it runs on the sampling path.
std::optional<Classification> Classify(std::string_view path);
// The same, and then for a plain path such as default/web it asks whether a runtime has that folder
// in /run, which is in memory.
std::optional<Classification> Classify(std::string_view path, const Directory& host_root);

}  // namespace headroom
