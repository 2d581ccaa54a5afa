#include "queries/capacity_commitment.h"

#include <algorithm>
#include <set>
#include <string>

namespace headroom {
namespace {

const Limit& LimitOn(const Limits& limits, Resource resource) {
  return resource == Resource::kMemory ? limits.memory_bytes : limits.cpu_cores;
}

bool IsBelowCgroup(std::string_view cgroup, std::string_view ancestor) {
  return !ancestor.empty() && cgroup.size() > ancestor.size() && cgroup.starts_with(ancestor) &&
         cgroup[ancestor.size()] == '/';
}

}  // namespace

void Commitment::Add(const Commitment& other) {
  AddIfKnown(capacity, other.capacity);
  AddIfKnown(allocated, other.allocated);
  AddIfKnown(limits, other.limits);
  unlimited += other.unlimited;
  unallocated += other.unallocated;
}

Commitment CommitmentOf(std::span<const RunTrack* const> runs, Resource resource) {
  // By the cgroup that sets it. Where that is not known, equal limits are taken to be the same one.
  std::set<std::pair<std::string, double>> shared;
  for (const RunTrack* run : runs) {
    const Limit& limit = LimitOn(run->limits, resource);
    if (limit.state == LimitState::kInherited && limit.in_effect) {
      shared.emplace(limit.inherited_from, *limit.in_effect);
    }
  }
  const auto within_shared = [&](const std::string& cgroup) {
    return std::ranges::any_of(
        shared, [&](const auto& entry) { return IsBelowCgroup(cgroup, entry.first); });
  };
  Commitment commitment;
  for (const auto& [cgroup, amount] : shared) {
    if (!within_shared(cgroup)) AddIfKnown(commitment.limits, amount);
  }
  for (const RunTrack* run : runs) {
    const std::optional<double> allocated = AllocationOf(run->limits)[resource];
    AddIfKnown(commitment.allocated, allocated);
    commitment.unallocated += allocated ? 0 : 1;
    const Limit& limit = LimitOn(run->limits, resource);
    commitment.unlimited += limit.in_effect ? 0 : 1;
    if (limit.state == LimitState::kSet && !within_shared(run->container.identity.cgroup)) {
      AddIfKnown(commitment.limits, limit.in_effect);
    }
  }
  return commitment;
}

}  // namespace headroom
