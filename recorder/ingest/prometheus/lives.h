#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recorder/ingest/prometheus/deaths.h"
#include "recorder/ingest/staging.h"

namespace headroom {

// One run of a container, as far as its rows show it.
struct SampledLife {
  uint32_t series = 0;  // In the staging.
  int64_t first_ms = 0;
  int64_t last_ms = 0;
  int64_t active_ms = 0;  // Its last row with a new value: those after it may be repeats.
  std::string pod_uid;
  bool is_replaced = false;
  std::optional<int64_t> lease_ms;
  std::optional<Ending> ending;
  int64_t counted_kill_ms = kAllTime.from_ms;  // The latest that cAdvisor's counter shows.
  std::unique_ptr<StagedRow> last_row;  // Held back, since a kill that ends the run belongs in it.

  // Stages the row before.
  void Append(const StagedRow& row, Staging& staging);
  // Stages the last row, and the end unless the run is still there at `present_ms`.
  void Finish(int64_t present_ms, Staging& staging);
};

// Those of one container, in order of time.
using SampledLives = std::list<SampledLife>;

// Gives each death to the life that it ended, and returns those of runs that were never sampled.
std::vector<ReportedDeath> AssignDeaths(std::span<const ReportedDeath> deaths, SampledLives& lives,
                                        const std::function<bool(const SampledLife&)>& is_of_pod);

// The restarts within one pod, or outside Kubernetes, that no report tells of.
int64_t CountUnreportedRestarts(const SampledLives& lives);

}  // namespace headroom
