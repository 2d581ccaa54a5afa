#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <vector>

#include "recorder/ingest/options.h"
#include "recorder/ingest/prometheus/meter.h"
#include "recorder/ingest/row_sorter.h"

namespace headroom {

// A meter, and what to do once it has taken all points of one time.
struct MeterTap {
  SeriesMeter meter;
  std::function<void(int64_t unix_ms)> after_points;  // May be empty.
  std::vector<uint32_t> routes;                       // The queue's numbers for its series.
};

// Holds the points of all series on disk, and then gives them to their meters in order of time.
class PointQueue {
 public:
  explicit PointQueue(const std::filesystem::path& scratch_folder) : points_(scratch_folder) {}

  // The tap must stay where it is.
  void Add(MeterTap& tap, const PrometheusMetric& metric, const SeriesOrigin& origin,
           size_t scraper, PrometheusPoints points);
  // At each time, the containers' taps are called before the machines'.
  void Play(const ImportProgress& progress);

  // Of the series whose points were passed over, since another scraper has the same.
  [[nodiscard]] int64_t CountRepeatedSeries() const;

 private:
  struct Route {
    MeterTap* tap = nullptr;
    size_t scraper = 0;
    uint32_t input = 0;
    bool is_of_machine = false;
    bool is_repeat = false;
  };

  RowSorter points_;
  std::deque<Route> routes_;
};

}  // namespace headroom
