#pragma once

#include <string>
#include <vector>

#include "queries/advice/advice.h"

namespace headroom {

// For each owner of pods, one `kubectl patch` for all its containers, beneath their reasons. What
// cannot be patched gets a comment that says why.
std::vector<std::string> KubectlPatches(const Advice& advice);

}  // namespace headroom
