#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "recorder/ingest/prometheus/edge_hours.h"
#include "schema/model/identity.h"

namespace headroom {

// Which of the joined rows are staged, and under what names.
struct StageRules {
  std::string default_node;
  int64_t after_ms = -1;  // Points up to this time only give the counters their start.
  const EdgeHours* edge_hours = nullptr;  // Of a summary.
  // The container_id of the run that the database has of this container at this time, if any. It is
  // asked where the series do not tell the container's runs apart.
  std::function<std::string(const Identity&, const std::string& node, int64_t unix_ms)> find_run;
  std::map<std::string, std::string> clusters_of_held_nodes;  // By their name in the database.

  // A summary takes each hour of a target either from its samples or from the engine's figures.
  [[nodiscard]] bool Takes(const ScrapeTarget& target, int64_t unix_ms, bool is_hourly) const {
    return unix_ms > after_ms &&
           (edge_hours == nullptr || edge_hours->Has(target, unix_ms) != is_hourly);
  }
};

}  // namespace headroom
