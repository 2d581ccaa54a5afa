#include "queries/capacity/commitment.h"

#include <algorithm>
#include <set>
#include <string>

namespace headroom {
namespace {

// Above a pod's own cgroup, a limit is the node's allocatable and promises nothing.
Limit PromisedLimit(const RunTrack& run, Resource resource) {
  const Limit& limit =
      resource == Resource::kMemory ? run.limits->memory_bytes : run.limits->cpu_cores;
  const Identity& identity = run.container->identity;
  if (limit.state != LimitState::kInherited || identity.runtime != "kubernetes" ||
      limit.inherited_from.empty() ||
      limit.inherited_from == identity.cgroup.substr(0, identity.cgroup.rfind('/'))) {
    return limit;
  }
  return limit.own ? Limit::Own(*limit.own) : Limit::Unlimited();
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
    const Limit limit = PromisedLimit(*run, resource);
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
    const std::optional<double> allocated = AllocationOf(*run->limits)[resource];
    AddIfKnown(commitment.allocated, allocated);
    commitment.unallocated += allocated ? 0 : 1;
    const Limit limit = PromisedLimit(*run, resource);
    commitment.unlimited += limit.in_effect ? 0 : 1;
    if (limit.state == LimitState::kSet && !within_shared(run->container->identity.cgroup)) {
      AddIfKnown(commitment.limits, limit.in_effect);
    }
  }
  return commitment;
}

}  // namespace headroom
