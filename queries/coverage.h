#pragma once

#include <cstdint>
#include <vector>

#include "queries/fleet.h"

namespace headroom {

// Spans of time, in order and apart.
using Spans = std::vector<Window>;

// When a node was being sampled, within the window. This is exact at any age.
Spans CoverageOf(Recording& recording, int64_t node, const Window& window);

Spans Union(Spans spans);
Spans Without(const Spans& spans, const Spans& taken);
int64_t OverlapMs(const Spans& spans, const Window& window);

}  // namespace headroom
