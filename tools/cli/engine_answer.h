#pragma once

#include <cstdint>
#include <functional>

#include "tools/cli/command.h"

namespace headroom {

// The operands of a command that takes an engine's URL and no names.
inline constexpr const char* kOnlyUrlOperand = "[URL]";

// For a command that can answer from a Prometheus-compatible engine. HTTP has none of these.
Options EngineOptions();

// Calls `answer`. Given an engine's URL, as an operand or with --prometheus, it first has the
// window summarized into a temporary database, and calls it with that as --db.
void WithEngineOrFiles(const Arguments& arguments, int64_t default_window_ms,
                       const std::function<void(const Arguments&)>& answer);

}  // namespace headroom
