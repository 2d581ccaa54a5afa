#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/model/time.h"
#include "tests/support/engine.h"

namespace headroom {

// A Kubernetes cluster as a kubelet, kube-state-metrics and node_exporter show it. cAdvisor reads
// each container every 10 to 20 s, and stamps a sample with that time.
//
// Each workload is a pod with one container. Of each `variety` of them:
//   steady-0   uses exactly one core, and is never replaced.
//   bursty-1   is busy for one minute in four.
//   leaky-2    is OOM-killed at its limit of 1Gi every five hours, and only kube-state-metrics
//   knows. cron-3     runs for 12 minutes every six hours. The others follow the time of day, and
//   get a new pod after each `rollout_ms`.
struct ClusterShape {
  std::string name;
  Window window;
  int64_t scrape_ms = kMinuteMs;
  int workloads = 8;
  int variety = 8;
  int workloads_per_namespace = 100;
  int workloads_per_node = 50;
  int64_t rollout_ms = 84 * kHourMs;
  bool has_pod_cgroups = true;  // As a kubelet has, unless the scraper drops their series.
  bool has_start_times = true;  // The same.
  bool has_ids = true;          // The labels id and name, which tell a restart from the run before.
  bool has_more_use = false;    // The parts of memory, disk, network and threads.
  bool has_exit_times = true;   // As kube-state-metrics has in newer versions.
};

struct ClusterFacts {
  int64_t samples = 0;
  int64_t oom_kills = 0;
};

// Sends the clusters' series by remote write, in order of time. All have the same window.
std::vector<ClusterFacts> UploadClusters(const Engine& engine,
                                         const std::vector<ClusterShape>& shapes);

}  // namespace headroom
