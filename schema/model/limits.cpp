#include "schema/model/limits.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr std::array<std::string_view, 4> kStateNames{"unknown", "unlimited", "set", "inherited"};

}  // namespace

std::string_view StateName(LimitState state) { return kStateNames[static_cast<size_t>(state)]; }

LimitState StateNamed(std::string_view name) {
  const auto* found = std::ranges::find(kStateNames, name);
  return found == kStateNames.end() ? LimitState::kUnknown
                                    : static_cast<LimitState>(found - kStateNames.begin());
}

Scalar ToScalar(std::optional<double> number) { return number ? Scalar(*number) : Scalar(); }

Scalar ToWholeScalar(std::optional<double> number) {
  constexpr double kLargestInteger = 8e18;
  return number ? Scalar(std::min(std::ceil(*number), kLargestInteger)) : Scalar();
}

Scalar ToScalar(std::string_view text) {
  return text.empty() ? Scalar() : Scalar(std::string(text));
}

Allocation Limits::Claimed() const {
  Allocation claim{requests.memory_bytes, requests.vcores ? requests.vcores : requests.cpu_cores};
  if (claim.memory_bytes || claim.vcores) claim.basis = "request";
  if (requests.only) return claim;
  if ((!claim.memory_bytes && memory_bytes.own) || (!claim.vcores && cpu_cores.own)) {
    claim.basis = "limit";
  }
  if (!claim.memory_bytes) claim.memory_bytes = memory_bytes.own;
  if (!claim.vcores) claim.vcores = cpu_cores.own;
  return claim;
}

Allocation Limits::Allocated() const { return requests.opportunistic ? Allocation{} : Claimed(); }

Denominators Limits::denominators() const {
  return {memory_bytes.in_effect, cpu_cores.in_effect, cores_per_vcore};
}

std::vector<Field> Limits::Fields() const {
  const Allocation allocation = Allocated();
  return {{"memory_limit_bytes", ToWholeScalar(memory_bytes.in_effect)},
          {"memory_limit_state", ToScalar(StateName(memory_bytes.state))},
          {"memory_limit_cgroup", ToScalar(memory_bytes.inherited_from)},
          {"cpu_limit_cores", ToScalar(cpu_cores.in_effect)},
          {"cpu_limit_state", ToScalar(StateName(cpu_cores.state))},
          {"cpu_limit_cgroup", ToScalar(cpu_cores.inherited_from)},
          {"vmem_limit_bytes", ToWholeScalar(vmem_bytes)},
          {"pids_limit", ToWholeScalar(pids)},
          {"cpu_weight", ToWholeScalar(cpu_weight)},
          {"memory_request_bytes", ToWholeScalar(requests.memory_bytes)},
          {"cpu_request_cores", ToScalar(requests.cpu_cores)},
          {"vcores", ToScalar(requests.vcores)},
          {"allocated_memory_bytes", ToWholeScalar(allocation.memory_bytes)},
          {"allocated_vcores", ToScalar(allocation.vcores)},
          {"allocation_basis", ToScalar(allocation.basis)}};
}

bool IsInLedger(std::string_view runtime, const Limits& limits) {
  return runtime != "systemd" || limits.Claimed().basis != "none";
}

double Capacity::cores_per_vcore() const {
  if (vcore_is_core || !total_cpu_cores || !total_vcores || *total_vcores <= 0) return 1;
  return *total_cpu_cores / *total_vcores;
}

Denominators Capacity::denominators() const {
  return {total_memory_bytes, total_cpu_cores, cores_per_vcore()};
}

std::vector<Field> Capacity::Fields() const {
  std::optional<double> total_gb = allocatable_memory_bytes;
  if (total_gb) total_gb = std::floor(*total_gb / kGiB);
  return {{"partition", ToScalar(partition)},
          {"total_memory_bytes", ToScalar(total_memory_bytes)},
          {"total_cpu_cores", ToScalar(total_cpu_cores)},
          {"allocatable_memory_bytes", ToScalar(allocatable_memory_bytes)},
          {"total_gb", ToScalar(total_gb)},
          {"total_vcores", ToScalar(total_vcores)}};
}

}  // namespace headroom
