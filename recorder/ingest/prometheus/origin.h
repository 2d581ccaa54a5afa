#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "recorder/ingest/prometheus/metrics.h"
#include "schema/model/identity.h"

namespace headroom {

// The value of the first of these labels that has one.
std::string FirstLabel(const Labels& labels, std::initializer_list<std::string_view> keys);

// What a series' labels say, whichever generation of exporter and relabelling wrote them.
struct SeriesOrigin {
  std::string cluster;
  std::string name_space;
  std::string pod;        // Empty outside Kubernetes.
  std::string pod_uid;    // From kube-state-metrics' label, or from the cgroup's path.
  std::string container;  // Empty for a pod's own cgroup, its pause container and plain cgroups.
  std::string run;        // Tells the container's restarts apart.
  std::string part;       // The device, the interface, or the CPU and its mode.
  std::string node;       // Only if a label names it as such.
  std::string host;       // That was scraped.
  // The label that picks all series of its pod, its container or its machine, and its value.
  std::string target_label;
  std::string target;
  bool is_pod_cgroup = false;

  // Docker keeps a container's id when it restarts it, and a kubelet does not.
  [[nodiscard]] bool IsReusedByRestarts() const { return pod.empty() || run.empty(); }
  [[nodiscard]] std::string PodKey() const { return cluster + "\n" + name_space + "/" + pod; }
  // A container's place in a pod, or its name on a host, which its restarts share.
  [[nodiscard]] std::string PlaceKey() const {
    return (pod.empty() ? cluster + "\n" + host : PodKey()) + "\n" + container;
  }
  [[nodiscard]] std::string HostKey() const {
    return cluster + "\n" + (node.empty() ? host : node);
  }
};
SeriesOrigin OriginOfSeries(Exporter exporter, const Labels& labels);

// The same for all metrics that one scraper took from one cgroup or machine.
size_t ScraperOfSeries(const Labels& labels);

// Named as the recorder would name it, but for the workload of a pod.
Identity IdentityOfSeries(const Labels& labels, const SeriesOrigin& origin);

}  // namespace headroom
