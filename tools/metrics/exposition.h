#pragma once

#include <set>
#include <span>
#include <string>

#include "tools/metrics/series.h"

namespace headroom {

// Prometheus's text format, version 0.0.4.
//
// A counter carries the time of its sample, or rate() would be off by up to one interval. A gauge
// carries none, since only then does Prometheus end it as soon as its container is gone. The gauges
// of `stale_nodes` carry theirs, so that they are not taken for current.
std::string RenderExposition(std::span<const SeriesGroup> groups,
                             const std::set<std::string>& stale_nodes);

}  // namespace headroom
