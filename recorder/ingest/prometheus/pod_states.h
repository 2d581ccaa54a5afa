#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/deaths.h"
#include "recorder/ingest/prometheus/origin.h"
#include "recorder/naming/pod_owner.h"

namespace headroom {

// What kube-state-metrics says of one pod. A StatefulSet's pods take over their names, so a name
// may have several.
struct PodRecord {
  struct Container {
    std::map<Slot, FactHistory> resources;
    DeathReports deaths;
    bool is_init = false;
  };

  SeriesOrigin origin;  // Its `node` is where the pod runs.
  PodOwner owner;
  bool on_host_network = false;
  Window times = kNoTimes;
  std::map<std::string, Container> containers;
};

// The records that may be of one container's pod.
class PodMatch {
 public:
  PodMatch() = default;
  PodMatch(std::vector<const PodRecord*> records, const SeriesOrigin& origin, int64_t unix_ms);

  [[nodiscard]] bool is_known() const { return !records_.empty(); }
  [[nodiscard]] std::string Node() const;
  [[nodiscard]] PodOwner Owner() const;
  [[nodiscard]] bool IsOnHostNetwork() const;
  [[nodiscard]] bool IsInitContainer() const;
  // The limits and requests at the row's time. A pod's own cgroup gets the sum of the requests.
  void SetResources(StagedRow& row) const;

 private:
  std::vector<const PodRecord*> records_;  // The likeliest first.
  std::string container_;
  std::string pod_uid_;
};

class PodStates {
 public:
  void Add(const PrometheusMetric& metric, const Labels& labels, const SeriesOrigin& origin,
           PrometheusPoints points);

  // For a container that was running at that time.
  [[nodiscard]] PodMatch Match(const SeriesOrigin& origin, int64_t unix_ms) const;
  // The label `autoscaled` for a container that has run since then; empty if it gets none.
  [[nodiscard]] std::string AutoscaledResources(const SeriesOrigin& origin,
                                                const std::string& owner, int64_t since_ms) const;
  // By pod name, and then by uid.
  [[nodiscard]] const auto& records() const { return records_; }
  // Up to this time, a cluster's series tell of what happened before they began.
  [[nodiscard]] int64_t BaselineMs(const std::string& cluster) const;
  [[nodiscard]] bool Has(PrometheusMetric::Role role) const { return roles_.contains(role); }

 private:
  struct Autoscaler {
    std::string target;
    Window times = kNoTimes;
    bool has_metrics = false;
    std::map<std::string, Window> resources;  // Whose use it keeps at a share of the request.
  };

  void AddAutoscaler(const Labels& labels, const SeriesOrigin& origin, PrometheusPoints points);

  std::map<std::string, std::map<std::string, PodRecord>> records_;
  std::map<std::string, std::map<std::string, Autoscaler>> autoscalers_;  // By namespace and name.
  std::set<PrometheusMetric::Role> roles_;
  std::map<std::string, Window> cluster_times_;
};

}  // namespace headroom
