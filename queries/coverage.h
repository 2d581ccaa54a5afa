#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "queries/fleet.h"

namespace headroom {

// Spans of time, in order and apart.
using Spans = std::vector<Window>;

// When a node was being sampled, within the window. This is exact at any age.
Spans CoverageOf(Recording& recording, int64_t node, const Window& window);

// The share of the window in which each node of the fleet was sampled, by name.
std::map<std::string, double> CoverageByNode(Fleet& fleet, const Window& window);

Spans Union(Spans spans);
Spans Without(const Spans& spans, const Spans& taken);
int64_t OverlapMs(const Spans& spans, const Window& window);
double ShareOfWindow(const Window& window, const Spans& spans);

}  // namespace headroom
