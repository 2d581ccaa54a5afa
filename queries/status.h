#pragma once

#include <map>
#include <string>
#include <vector>

#include "queries/containers.h"
#include "queries/usage.h"

namespace headroom {

struct ContainerStatus {
  Container container;
  bool running = false;  // At the window's end.
  double coverage = 0;   // The share of its life within the window that was sampled.
  Limits limits;         // At its newest sample in the window.
  Usage usage;
};

struct Status {
  Plan plan;
  std::vector<ContainerStatus> containers;      // Worst first.
  std::map<std::string, double> node_coverage;  // Of every node in the files.
};

// Every selected container that has a sample in the window. A run found in two files counts once.
Status QueryStatus(Fleet& fleet, const Window& window, const Selection& selection);

struct NodeStatus {
  std::string node;
  Capacity capacity;    // At its newest sample in the window, or else the latest known.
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
