#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace headroom {

// ISO 8601, local unless it has a zone; a time of day, at its latest occurrence; Unix seconds; a
// duration, meaning that long ago; or now, today or yesterday.
std::optional<int64_t> ParseTimeMs(std::string_view text, int64_t now_ms);

}  // namespace headroom
