#pragma once

#include <cstdint>
#include <vector>

#include "schema/model/time.h"

namespace headroom {

// Spans of time, in order and apart.
using Spans = std::vector<Window>;

// Takes spans in any order. Those within kCoverageToleranceMs of each other become one.
Spans Union(Spans spans);
void AddSpans(Spans& spans, const Spans& more);
Spans Within(const Spans& spans, const Window& window);
Spans Without(const Spans& spans, const Spans& taken);
bool Overlaps(const Spans& spans, const Window& window);
int64_t OverlapMs(const Spans& spans, const Window& window);
double ShareOfWindow(const Window& window, const Spans& spans);

}  // namespace headroom
