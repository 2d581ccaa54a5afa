#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "recorder/ingest/staged_row.h"
#include "schema/model/identity.h"

namespace headroom {

// What one of cAdvisor's or kube-state-metrics' series is good for.
struct PrometheusMetric {
  enum class Role : uint8_t {
    kGauge,
    kRate,      // A counter, read as its gain per second.
    kCount,     // A counter, read as its gain.
    kNetwork,   // A rate of the pod as a whole.
    kSpec,      // Holds until it changes.
    kInEffect,  // A limit that may be an ancestor's.
    kPeriod,    // What the CPU quota is a share of.
    kStart,
    kResource,  // From kube-state-metrics, by `resource`: memory has `slot`, and CPU `cpu_slot`.
    kPodFacts,  // Only its labels count.
  };

  std::string_view name;
  Role role = Role::kGauge;
  Slot slot = Slot::kIntervalMs;
  Slot cpu_slot = Slot::kIntervalMs;
  std::array<SeriesLabel, 2> selector;

  [[nodiscard]] bool Selects(const Labels& labels) const;
};
std::span<const PrometheusMetric> PrometheusMetrics();

// What a series' labels say, whichever generation of exporter and relabelling wrote them.
struct SeriesOrigin {
  std::string pod;        // NAMESPACE/POD; empty outside Kubernetes.
  std::string container;  // Empty for a pod's own cgroup, its pause container and plain cgroups.
  std::string run;        // Tells the container's restarts apart.
  std::string part;       // The device, interface or CPU.
  std::string node;       // Only if a label names it as such.
  std::string host;       // That was scraped.
  std::string owner;      // Of the pod: a Deployment, say.
  bool on_host_network = false;
};
SeriesOrigin OriginOfSeries(const Labels& labels);

// Named as the recorder would name it, but for the workload of a pod.
Identity IdentityOfSeries(const Labels& labels, const SeriesOrigin& origin);
// An empty `owner` is guessed from the name of the pod.
std::string WorkloadOfPod(const Identity& identity, std::string_view owner, std::string_view node);

}  // namespace headroom
