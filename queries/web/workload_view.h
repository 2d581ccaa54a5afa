#pragma once

#include <string>
#include <utility>
#include <vector>

#include "queries/advice/advice.h"
#include "queries/events.h"
#include "queries/web/chart_steps.h"
#include "queries/web/recorders.h"

namespace headroom {

// One workload, or one of its replicas. Every value is exact, and none is a glob.
struct WorkloadChoice {
  std::string workload;
  std::vector<std::pair<std::string, std::string>> scope;  // Labels that tell it from namesakes.
  std::string name;                                        // Empty for all replicas.
  std::string node;                                        // Empty for all nodes.

  [[nodiscard]] bool IsOfWorkload(const Container& container) const;
  [[nodiscard]] bool Takes(const Container& container) const;
};

struct ListedRun {
  Container container;
  RunState state = RunState::kUnknown;  // At the period's end.
  Limits limits;
  int64_t known_until_ms = 0;
  std::optional<double> memory_max_bytes;
};

struct WorkloadView {
  std::vector<ListedRun> runs;  // The chosen ones, newest first.
  int64_t replicas = 0;         // The names on nodes of the whole workload.
  // Each chart shows the run that was highest in the step, or for memory fullest, since a sum would
  // hide the one that meets its limit.
  ChartSteps charts;
  // Of the runs and their nodes, in order of time. A first start with another image is a `release`,
  // whose detail has `image` and `previous_image`.
  std::vector<RecordedEvent> events;
};

// Throws NotFound if no run of the workload is on record at any time.
WorkloadView QueryWorkloadView(Fleet& fleet, const Recorders& recorders,
                               const WorkloadChoice& choice);

// As `advise` gives it for the whole workload.
Advice QueryWorkloadAdvice(Fleet& fleet, const Window& window, const WorkloadChoice& choice);

}  // namespace headroom
