#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/reply.h"
#include "recorder/ingest/prometheus/series.h"
#include "recorder/ingest/staging.h"

namespace headroom {

// Turns series, which may come in any order and in pieces, into one row per container and time.
class PrometheusSource {
 public:
  explicit PrometheusSource(Staging& staging)
      : staging_(staging), points_(staging.scratch_folder()) {}

  void Add(const Labels& labels, std::span<const PrometheusPoint> points);
  // Points up to `after_ms` only give the counters their start. Throws Error if there is no row.
  void Stage(const ImportOptions& options, int64_t after_ms, const ImportProgress& progress);

 private:
  // What kube-state-metrics says of a pod, and the traffic of the network that its containers
  // share.
  struct Pod {
    std::string node;
    std::string owner;
    bool on_host_network = false;
    StagedRow traffic;
  };
  // A container's place in a pod, or its name on a host, which its restarts share.
  struct Place {
    Pod* pod = nullptr;
    StagedRow resources;
    int64_t newest_start_ms = -1;
  };
  struct Run {
    Identity identity;
    SeriesOrigin origin;
    Place* place = nullptr;
    int64_t first_ms = INT64_MAX;
    std::optional<uint32_t> series;
    StagedRow use;
    StagedRow specs;
    StagedRow in_effect;
    std::optional<double> cpu_period;
    bool is_own = false;  // Its series are headroom's.
    bool had_memory = false;
    int64_t named_ms = -1;
    int64_t taken_ms = -1;
  };
  struct Series {
    const PrometheusMetric* metric = nullptr;
    Slot slot = Slot::kIntervalMs;
    StagedRow* target = nullptr;
    Run* run = nullptr;
    std::optional<PrometheusPoint> previous;
    std::optional<PrometheusPoint> before_fall;
    double top_rate = 0;
    int64_t spacing_ms = 0;
  };

  std::optional<Series> Route(const PrometheusMetric& metric, const Labels& labels,
                              const SeriesOrigin& origin, std::string& key);
  Series RouteOwn(const PrometheusMetric& metric, const Labels& labels, const SeriesOrigin& origin,
                  std::string& key);
  static Series SeriesOfRun(const PrometheusMetric& metric, Run& run);
  static std::optional<PrometheusPoint> Gain(Series& series, const PrometheusPoint& point);
  void Take(Series& series, const PrometheusPoint& point);
  void StageRow(Run& run, const ImportOptions& options);

  Staging& staging_;
  RowSorter points_;
  std::map<std::string, Pod> pods_;
  std::map<std::string, Place> places_;
  std::map<std::string, Run> runs_;
  std::map<std::string, uint32_t> series_numbers_;
  std::vector<Series> series_;
  std::vector<Run*> sampled_;  // At the time being gathered.
  int64_t nameless_series_ = 0;
};

}  // namespace headroom
