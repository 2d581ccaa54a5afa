#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "queries/events.h"
#include "tools/render/plot.h"

namespace headroom::top {

struct Series {
  Metric metric = Metric::kCpu;
  std::vector<PlotPoint> points;
};

// The past of one container, with that of its earlier runs.
struct Detail {
  Window window;
  std::array<Series, 2> series;
  std::vector<RecordedEvent> events;           // Newest first, of the window or at least a day.
  std::optional<StoredProcessList> processes;  // The selected run's last.
};

Detail ReadDetail(Fleet& fleet, const Container& container, const Window& window,
                  const std::array<Metric, 2>& metrics);

}  // namespace headroom::top
