#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/ingest/prometheus/metrics.h"
#include "recorder/ingest/prometheus/points.h"
#include "schema/model/ending.h"

namespace headroom {

struct ReportedDeath {
  // The exit itself if `ending.exited_ms` is known. Otherwise the scrape that told of it, which in
  // a crash loop can be five minutes later.
  int64_t unix_ms = 0;
  Ending ending;
};

// What kube-state-metrics says about the exits of one container of one pod.
class DeathReports {
 public:
  void Add(PrometheusMetric::Role role, const Labels& labels, PrometheusPoints points);
  // Each exit once, in order. What the scrapes up to `baseline_ms` show happened at an unknown time
  // before them, and is left out unless it has a time of its own.
  [[nodiscard]] std::vector<ReportedDeath> Deaths(int64_t baseline_ms) const;
  // Several that happen between two scrapes are one death.
  [[nodiscard]] int64_t CountRestarts() const;

 private:
  [[nodiscard]] Ending LastEndingAt(int64_t unix_ms) const;

  // The values of both reasons are an EndReason.
  FactHistory reason_;
  FactHistory last_reason_;
  FactHistory last_exit_code_;
  FactHistory last_end_s_;
  FactHistory restarts_;
};

}  // namespace headroom
