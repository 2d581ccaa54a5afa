#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/metrics.h"
#include "recorder/ingest/prometheus/pager.h"

namespace headroom {

// Samples are fetched from this long before the time that they are wanted for. That gives counters
// their start, and an exit that is reported late its run.
inline constexpr int64_t kLeadInMs = 2 * kLookbackMs;

// Which of our metrics an engine has, and how their series spread over namespaces and machines.
class EngineSurvey {
 public:
  EngineSurvey(Pager& pager, const FetchRequest& request, const Window& window);

  [[nodiscard]] bool Has(const PrometheusMetric& metric) const;
  // NAME{MATCHERS}, with the metric's own matchers and the user's.
  [[nodiscard]] std::string Selector(const PrometheusMetric& metric,
                                     const std::string& more_matchers) const;
  // A query for the metric's samples in all shards. It is valid while the survey is.
  [[nodiscard]] PagedQuery SamplesOf(const PrometheusMetric& metric, const Window& window,
                                     PrometheusVisitor visit) const;
  [[nodiscard]] const std::string& matchers() const { return matchers_; }

 private:
  std::vector<Shard> FindShards(Pager& pager, Exporter exporter, const Window& window) const;

  std::string matchers_;
  std::optional<std::set<std::string, std::less<>>> names_;  // Absent if the engine does not tell.
  std::map<Exporter, std::vector<Shard>> shards_;
};

}  // namespace headroom
