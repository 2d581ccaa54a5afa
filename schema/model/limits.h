#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/model/metric.h"

namespace headroom {

enum class LimitState : uint8_t { kUnknown, kUnlimited, kSet, kInherited };
std::string_view StateName(LimitState state);
LimitState StateNamed(std::string_view name);

// A memory limit in bytes or a CPU limit in cores.
struct Limit {
  LimitState state = LimitState::kUnknown;
  std::optional<double> in_effect;  // Present when the state is kSet or kInherited.
  std::optional<double> own;        // The container's own, even if an ancestor's is lower.
  std::string inherited_from;       // The ancestor cgroup that sets it, when known.

  static Limit Own(double amount) { return {LimitState::kSet, amount, amount, {}}; }
  static Limit Unlimited() { return {LimitState::kUnlimited, {}, {}, {}}; }
  bool operator==(const Limit&) const = default;
};

// What a scheduler reserved.
struct Requests {
  std::optional<double> memory_bytes;
  std::optional<double> cpu_cores;
  std::optional<double> vcores;
  bool opportunistic = false;  // Runs on spare capacity, so the ledger counts it apart.
  bool only = false;  // The scheduler reserved nothing else, so no limit stands in for a request.

  bool operator==(const Requests&) const = default;
};

// What the ledger counts for a container.
struct Allocation {
  std::optional<double> memory_bytes;
  std::optional<double> vcores;
  std::string_view basis = "none";
};

// A value in JSON, CSV or a column. The empty alternative is null.
using Scalar = std::variant<std::monostate, bool, double, std::string>;
Scalar ToScalar(std::optional<double> number);
// Rounds up: a scheduler or an import can give a fraction where the views promise an integer.
Scalar ToWholeScalar(std::optional<double> number);
// Empty text becomes null.
Scalar ToScalar(std::string_view text);

struct Field {
  std::string name;
  Scalar value;
};

// All that a container was granted during one limits version.
struct Limits {
  Limit memory_bytes;
  Limit cpu_cores;
  std::optional<double> vmem_bytes;
  std::optional<double> pids;
  std::optional<double> cpu_weight;
  Requests requests;
  double cores_per_vcore = 1;  // The node's, at the time.

  // The request, else its own limit; for an opportunistic container too.
  [[nodiscard]] Allocation Claimed() const;
  // The same, but nothing for an opportunistic container.
  [[nodiscard]] Allocation Allocated() const;
  [[nodiscard]] Denominators denominators() const;
  // Under their public names.
  [[nodiscard]] std::vector<Field> Fields() const;
  bool operator==(const Limits&) const = default;
};

// A systemd unit that is granted nothing is part of the machine, as the NodeManager's is. The
// ledger does not count it as a container, and counts the process trees within it instead.
bool IsInLedger(std::string_view runtime, const Limits& limits);

// What a machine has, for as long as that stays the same.
struct Capacity {
  std::optional<double> total_memory_bytes;
  std::optional<double> total_cpu_cores;
  std::optional<double> allocatable_memory_bytes;
  std::optional<double> total_vcores;
  std::string partition;
  // `total_vcores` is the cores that may be handed out, as in Kubernetes, and not YARN's scale.
  bool vcore_is_core = false;

  [[nodiscard]] double cores_per_vcore() const;
  [[nodiscard]] std::optional<double> AllocatableCores() const {
    return vcore_is_core && total_vcores ? total_vcores : total_cpu_cores;
  }
  [[nodiscard]] Denominators denominators() const;
  // Under their public names.
  [[nodiscard]] std::vector<Field> Fields() const;
  bool operator==(const Capacity&) const = default;
};

}  // namespace headroom
