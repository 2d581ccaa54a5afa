#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "queries/read/usage.h"

namespace headroom {

struct ContainerStatus {
  Container container;
  RunState state = RunState::kUnknown;  // At the window's end.
  double coverage = 0;                  // The share of its life within the window that was sampled.
  Limits limits;                        // At its newest sample in the window.
  Usage usage;
  std::optional<int64_t> memory_time_left_ms;  // See AddTimeLeft.

  [[nodiscard]] bool running() const { return state == RunState::kRunning; }
  [[nodiscard]] bool exited() const { return state == RunState::kExited; }
};

struct Status {
  Plan plan;
  std::map<std::string, double> node_coverage;  // Of every node in the files.
  size_t count = 0;                             // Of its containers.
  // Worst first. They are here, unless there are too many to hold: then `stream` reads them.
  std::vector<ContainerStatus> containers;
  using Visitor = std::function<void(const ContainerStatus&)>;
  std::function<void(const Visitor&)> stream;

  void ForEach(const Visitor& visit) const;
};

// Every selected container that has a sample in the window, or died there before its first. With
// more runs than `most_held` the answer is streamed, and the fleet must outlive it.
Status QueryStatus(Fleet& fleet, const Window& window, const Selection& selection,
                   size_t most_held = SIZE_MAX);

struct NodeStatus {
  std::string node;
  Capacity capacity;    // At its newest sample in the window, or else at the window's end.
  double coverage = 0;  // The share of the window that was sampled.
  Usage usage;
};

struct Nodes {
  Plan plan;
  std::vector<NodeStatus> nodes;  // By name. One with no sample in the window is listed too.
};

// The selection's names are those of nodes.
Nodes QueryNodes(Fleet& fleet, const Window& window, const Selection& selection);

}  // namespace headroom
