#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "recorder/ingest/prometheus/point_queue.h"
#include "recorder/ingest/prometheus/stage_rules.h"
#include "recorder/ingest/staging.h"

namespace headroom {

// The nodes' names, capacity and use, from kube-state-metrics and each machine's own exporter.
class MachineSet {
 public:
  // What a container adds to its node's sums.
  struct Load {
    int64_t until_ms = 0;
    std::optional<double> cpu_cores;
    std::optional<double> memory_bytes;
    double allocated_cores = 0;
    double allocated_bytes = 0;
  };
  using Loads = std::map<uint32_t, Load>;  // By the container's series.

  MachineSet(PointQueue& queue, Staging& staging) : queue_(queue), staging_(staging) {}

  void Add(const PrometheusMetric& metric, const Labels& labels, const SeriesOrigin& origin,
           PrometheusPoints points);
  // Between the last Add and Prepare: a node that containers run on.
  void Mention(const std::string& cluster, const std::string& node);
  void Prepare(const StageRules& rules);

  // The name of the Kubernetes node with this address or name. Otherwise the host itself.
  [[nodiscard]] std::string NodeOfHost(const std::string& cluster, const std::string& host) const;
  // After Prepare. The cluster goes before a name that several clusters have.
  [[nodiscard]] std::string UniqueName(const std::string& cluster, const std::string& node) const;
  // Null for a node that gets no rows of its own.
  Loads* LoadsOf(const std::string& unique_name);

 private:
  struct Machine;
  struct Node {
    uint32_t series = 0;
    Machine* state = nullptr;  // In kube-state-metrics.
    bool has_exporter = false;
    const Machine* last_writer = nullptr;
    int64_t last_ms = kAllTime.from_ms;
    Loads loads;
  };
  struct Machine {
    SeriesOrigin origin;
    bool is_state = false;
    std::string host_name;
    std::map<Slot, FactHistory> facts;
    MeterTap samples{SeriesMeter(SeriesMeter::Kind::kScraped)};
    MeterTap hours{SeriesMeter(SeriesMeter::Kind::kHourly)};
    Node* node = nullptr;
  };

  [[nodiscard]] std::string NodeOf(const Machine& machine) const;
  void StageRow(Machine& machine, bool is_hourly, int64_t unix_ms, const StageRules& rules);

  PointQueue& queue_;
  Staging& staging_;
  std::map<std::string, Machine> states_;     // By cluster and node.
  std::map<std::string, Machine> exporters_;  // By cluster and node or host.
  std::map<std::string, std::string> node_of_address_;
  std::map<std::string, std::set<std::string>> clusters_of_node_;
  std::map<std::string, std::set<std::string>> nodes_of_short_name_;  // See ShortHostName.
  std::map<std::string, std::string> clusters_of_held_nodes_;
  std::map<std::string, Node> nodes_;
};

}  // namespace headroom
