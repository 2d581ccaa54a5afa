#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "recorder/sources/cgroup_file.h"
#include "schema/model/limits.h"

namespace headroom {

class LimitLevel;

// The ancestors of all containers, so that each one's limits are read at most once a tick.
class LimitTree {
 public:
  enum class Resource : uint8_t { kMemory, kCpuQuota, kCpuset };

  explicit LimitTree(DescriptorBudget& budget) : budget_(budget) {}

  void StartTick();
  // The level lives as long as someone holds it, and at least until the next tick.
  std::shared_ptr<LimitLevel> LevelAt(Resource resource, const CgroupPlace& place);

  [[nodiscard]] int64_t tick() const { return tick_; }
  DescriptorBudget& budget() { return budget_; }

 private:
  DescriptorBudget& budget_;
  std::map<std::tuple<Resource, const Hierarchy*, std::string>, std::weak_ptr<LimitLevel>> levels_;
  std::vector<std::shared_ptr<LimitLevel>> made_in_this_tick_;
  size_t size_after_sweep_ = 0;
  int64_t tick_ = 0;
};

class CgroupLimitReader {
 public:
  // The first three must outlive the reader, and the paths must not change meanwhile.
  // `payload_child` names a child cgroup whose limits are the container's own, if there is one.
  CgroupLimitReader(const CgroupMounts& mounts, const CgroupPaths& paths, LimitTree& tree,
                    const std::string& payload_child);

  // All but the requests, which are not in the cgroup. A cpuset that is a shared pool is no limit.
  Limits Read(Count machine_cpus, bool cpuset_is_shared);

 private:
  Limit Resolve(LimitTree::Resource resource, std::optional<double> machine_amount);

  const CgroupMounts& mounts_;
  const CgroupPaths& paths_;
  LimitTree& tree_;
  std::array<std::shared_ptr<LimitLevel>, 3> own_;  // By resource.
  std::array<std::shared_ptr<LimitLevel>, 3> payload_;
  KeptFile weight_;
  KeptFile pids_;
  std::string payload_child_;
  KeptFile payload_pids_;
};

}  // namespace headroom
