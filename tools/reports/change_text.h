#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "queries/advice/advice.h"

namespace headroom {

// What the formats of a change have in common.

// Anyone's text, made safe for one line of a shell script or of YAML.
std::string OnOneLine(std::string_view text);
// The same as one word of a command.
std::string ShellWord(std::string_view text);
// A line that starts with #, and has the workload, the reason and how long the advice should hold.
std::string ReasonComment(const WorkloadAdvice& each);

int64_t WholeMebibytes(double bytes);
// In units of which a core has `per_core`.
int64_t ScaledCores(double cores, double per_core, int64_t least = 1, int64_t most = INT64_MAX);

}  // namespace headroom
