#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "recorder/ingest/staged_row.h"
#include "schema/model/identity.h"

namespace headroom {

enum class Exporter : uint8_t {
  kCadvisor,   // Or headroom itself, which uses its names.
  kPodState,   // kube-state-metrics, about pods and autoscalers.
  kNodeState,  // The same, about nodes.
  kMachine,    // node_exporter or windows_exporter.
};

// What one metric of an exporter is good for.
struct PrometheusMetric {
  enum class Role : uint8_t {
    kGauge,
    kRate,      // A counter, read as its gain per second.
    kCount,     // A counter, read as its gain.
    kNetwork,   // A rate of the pod as a whole.
    kSpec,      // Holds until it changes.
    kResource,  // A spec by the label `resource`: memory has `slot`, and CPU `cpu_slot`.
    kInfo,      // Only its labels count.
    kAutoscaler,
    // How a pod's container ended: its present run, or the one before.
    kEndReason,
    kLastEndReason,
    kLastExitCode,
    kLastEndTime,
    kRestarts,
  };
  // A label's value must match one of these for MatchesAnyOf, or none if negated.
  struct Pattern {
    std::string_view label;
    std::string_view alternatives;
    bool negated = false;
  };

  std::string_view name;
  Exporter exporter = Exporter::kCadvisor;
  Role role = Role::kGauge;
  Slot slot = Slot::kIntervalMs;
  Slot cpu_slot = Slot::kIntervalMs;
  std::array<Pattern, 2> patterns;
  int rank = 0;            // Where several metrics tell the same, only the lowest rank counts.
  bool is_hourly = false;  // Its points are what the engine made of whole hours.

  [[nodiscard]] bool Selects(const Labels& labels) const;
  // The patterns in PromQL, each followed by a comma.
  [[nodiscard]] std::string Matchers() const;
};

std::span<const PrometheusMetric> PrometheusMetrics();
// Null for a metric that we have no use for.
const PrometheusMetric* FindPrometheusMetric(std::string_view name);

}  // namespace headroom
