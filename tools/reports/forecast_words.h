#pragma once

#include <string>

#include "queries/capacity/capacity.h"
#include "tools/render/document.h"

namespace headroom {

// What a capacity report says of the future. Each is empty when there is nothing to say.

Sentence UseForecastSentence(const CapacityReport& report, Resource resource);
Sentence AllocationForecastSentence(const CapacityReport& report, Resource resource);
// The fleet may have room while one of its nodes has none.
Sentence FirstFullNode(const CapacityReport& report);
std::string PackingSentence(const NodesNeeded& needed);

}  // namespace headroom
