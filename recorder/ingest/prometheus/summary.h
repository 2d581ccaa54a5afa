#pragma once

#include <deque>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/edge_hours.h"
#include "recorder/ingest/prometheus/source.h"
#include "recorder/ingest/prometheus/survey.h"

namespace headroom {

// Has the engine reduce each steady hour of a series to a few figures, and takes only the edge
// hours sample by sample. It must outlive the source's staging.
class SummaryFetch {
 public:
  SummaryFetch(const Window& window, const std::filesystem::path& scratch_folder)
      : window_(window), edge_hours_(window, scratch_folder) {}

  void Run(Pager& pager, const EngineSurvey& survey, PrometheusSource& source,
           const ImportProgress& progress);
  [[nodiscard]] const EdgeHours& edge_hours() const { return edge_hours_; }

 private:
  const PrometheusMetric& HourlyMetric(PrometheusMetric metric, const Reduction& reduction,
                                       Slot slot);
  PrometheusVisitor VisitorOf(const PrometheusMetric& metric, const Reduction& reduction,
                              PrometheusSource& source);

  Window window_;
  EdgeHours edge_hours_;
  std::deque<PrometheusMetric> hourly_metrics_;
};

}  // namespace headroom
