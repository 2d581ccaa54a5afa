#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queries/fleet.h"
#include "schema/model/metric.h"

namespace headroom {

// Spans of time, in order and apart.
using Spans = std::vector<Window>;

// When a node was being sampled, within the window. This is exact at any age.
Spans CoverageOf(Recording& recording, int64_t node, const Window& window);

// From just before a member's first sample to its last, if it has any.
std::optional<Window> SampledExtent(Recording& recording, Subject subject, int64_t member);

// The share of the window in which each node of the fleet was sampled, by name.
std::map<std::string, double> CoverageByNode(Fleet& fleet, const Window& window);

Spans Union(Spans spans);
Spans Within(const Spans& spans, const Window& window);
Spans Without(const Spans& spans, const Spans& taken);
int64_t OverlapMs(const Spans& spans, const Window& window);
double ShareOfWindow(const Window& window, const Spans& spans);

}  // namespace headroom
