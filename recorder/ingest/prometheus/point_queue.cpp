#include "recorder/ingest/prometheus/point_queue.h"

#include <algorithm>
#include <array>
#include <utility>

namespace headroom {
namespace {

constexpr Slot kPointSlot = SlotFor(Metric::kCpu);  // Any would do.

}  // namespace

void PointQueue::Add(MeterTap& tap, const PrometheusMetric& metric, const SeriesOrigin& origin,
                     size_t scraper, PrometheusPoints points) {
  const uint32_t input = tap.meter.Connect(metric, origin, points);
  auto number = std::ranges::find_if(tap.routes, [&](uint32_t each) {
    return routes_[each].input == input && routes_[each].scraper == scraper;
  });
  if (number == tap.routes.end()) {
    number = tap.routes.insert(number, static_cast<uint32_t>(routes_.size()));
    routes_.push_back({&tap, scraper, input, metric.exporter != Exporter::kCadvisor});
  }
  StagedRow row{.series = *number};
  for (const PrometheusPoint& point : points) {
    row.unix_ms = point.unix_ms;
    row.Set(kPointSlot, point.value);
    points_.Add(row);
  }
}

void PointQueue::Play(const ImportProgress& progress) {
  std::array<std::vector<MeterTap*>, 2> tapped;  // Those of containers, and of machines.
  int64_t present_ms = -1;
  const auto call_taps = [&] {
    for (std::vector<MeterTap*>& taps : tapped) {
      std::ranges::sort(taps);
      taps.erase(std::ranges::unique(taps).begin(), taps.end());
      for (const MeterTap* tap : taps) tap->after_points(present_ms);
      taps.clear();
    }
  };
  int64_t seen = 0;
  points_.ForEach([&](const StagedRow& point) {
    if (++seen % 4096 == 0) {
      progress("joining", static_cast<double>(seen) / static_cast<double>(points_.size()));
    }
    if (point.unix_ms != present_ms) call_taps();
    present_ms = point.unix_ms;
    Route& route = routes_[point.series];
    if (!route.tap->meter.Take(route.input, route.scraper,
                               {present_ms, point.Get(kPointSlot).value_or(0)})) {
      route.is_repeat = true;
    } else if (route.tap->after_points) {
      tapped[route.is_of_machine ? 1 : 0].push_back(route.tap);
    }
  });
  call_taps();
}

int64_t PointQueue::CountRepeatedSeries() const {
  return std::ranges::count_if(routes_, &Route::is_repeat);
}

}  // namespace headroom
