#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace headroom {

// Tells the service manager, if there is one, a state such as READY=1; see sd_notify(3).
void NotifySystemd(std::string_view state);

// How soon the manager wants each WATCHDOG=1; nothing if it does not.
std::optional<int64_t> WatchdogTimeoutMs();

}  // namespace headroom
