#include "recorder/sources/cgroup_limits.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "schema/model/text.h"

namespace headroom {
namespace {

using Resource = LimitTree::Resource;
// One file's limit: nothing when unknown, and infinite when there is none.
using Bound = std::optional<double>;
constexpr double kNoBound = std::numeric_limits<double>::infinity();

Bound ParseBound(FileText text) {
  const std::string_view word = Trim(text.value_or(""));
  if (word == "max" || word == "-1") return kNoBound;
  const std::optional<uint64_t> number = ParseUnsigned(word);
  if (!number) return std::nullopt;
  return *number >= kImpossiblyLarge ? kNoBound : static_cast<double>(*number);
}

Bound QuotaCores(Bound quota_us, Count period_us) {
  if (!quota_us || !period_us || *period_us == 0) return std::nullopt;
  return *quota_us / static_cast<double>(*period_us);
}

Bound Finite(Bound bound) { return bound == kNoBound ? std::nullopt : bound; }

Bound Least(Bound a, Bound b) { return !a || (b && *b < *a) ? b : a; }

Controller ControllerOf(Resource resource) {
  return std::array{Controller::kMemory, Controller::kCpu,
                    Controller::kCpuset}[static_cast<size_t>(resource)];
}

// A cgroup is held by the tighter of its quota and its cpuset.
Limit Tighter(const Limit& quota, const Limit& cpuset) {
  if (!cpuset.in_effect) return quota;
  Limit limit = quota.in_effect && *quota.in_effect <= *cpuset.in_effect ? quota : cpuset;
  limit.own = Least(quota.own, cpuset.own);
  return limit.own == limit.in_effect ? Limit::Own(limit.own.value_or(0)) : limit;
}

}  // namespace

// One resource's limit in one folder.
class LimitLevel {
 public:
  LimitLevel(Resource resource, const CgroupPlace& place, std::shared_ptr<LimitLevel> parent)
      : resource_(resource),
        hierarchy_(place.hierarchy),
        folder_(place.folder),
        parent_(std::move(parent)) {}

  Bound bound(LimitTree& tree) {
    if (read_at_tick_ != tree.tick()) bound_ = Read(tree.budget());
    read_at_tick_ = tree.tick();
    return bound_;
  }
  [[nodiscard]] LimitLevel* parent() const { return parent_.get(); }
  [[nodiscard]] const std::string& folder() const { return folder_; }

 private:
  Bound Read(DescriptorBudget& budget) {
    const CgroupPlace place{hierarchy_, folder_};
    const auto first = [&](auto name) { return ReadCgroupFile(first_, place, name, budget); };
    const auto second = [&](auto name) { return ReadCgroupFile(second_, place, name, budget); };
    if (resource_ == Resource::kMemory) {
      return ParseBound(first(place.is_v2() ? "memory.max" : "memory.limit_in_bytes"));
    }
    if (resource_ == Resource::kCpuset) {
      const Count cpus =
          CountCpus(first(place.is_v2() ? "cpuset.cpus.effective" : "cpuset.effective_cpus"));
      return cpus ? cpus : CountCpus(second("cpuset.cpus"));
    }
    if (!place.is_v2()) {
      const Bound quota_us = ParseBound(first("cpu.cfs_quota_us"));
      return Finite(quota_us) ? QuotaCores(quota_us, ParseCount(second("cpu.cfs_period_us")))
                              : quota_us;
    }
    if (FileText max = first("cpu.max")) {
      const Bound quota_us = ParseBound(TakeWord(*max));
      return Finite(quota_us) ? QuotaCores(quota_us, ParseCount(max)) : quota_us;
    }
    // systemd leaves the controller off where no unit has a quota.
    FileText controllers = second("cgroup.controllers");
    if (!controllers) return std::nullopt;
    while (!controllers->empty()) {
      if (TakeWord(*controllers) == "cpu") return std::nullopt;
    }
    return kNoBound;
  }

  Resource resource_;
  const Hierarchy* hierarchy_;
  std::string folder_;
  std::shared_ptr<LimitLevel> parent_;
  KeptFile first_;
  KeptFile second_;
  int64_t read_at_tick_ = -1;
  Bound bound_;
};

void LimitTree::StartTick() {
  ++tick_;
  made_in_this_tick_.clear();
  if (levels_.size() < 2 * size_after_sweep_) return;
  std::erase_if(levels_, [](const auto& entry) { return entry.second.expired(); });
  size_after_sweep_ = levels_.size() + 1;
}

std::shared_ptr<LimitLevel> LimitTree::LevelAt(Resource resource, const CgroupPlace& place) {
  std::weak_ptr<LimitLevel>& known =
      levels_[{resource, place.hierarchy, std::string(place.folder)}];
  std::shared_ptr<LimitLevel> level = known.lock();
  if (!level) {
    known = level = std::make_shared<LimitLevel>(
        resource, place,
        place.folder.empty() ? nullptr
                             : LevelAt(resource, {place.hierarchy, ParentOf(place.folder)}));
    made_in_this_tick_.push_back(level);
  }
  return level;
}

CgroupLimitReader::CgroupLimitReader(const CgroupMounts& mounts, const CgroupPaths& paths,
                                     LimitTree& tree, const std::string& payload_child)
    : mounts_(mounts), paths_(paths), tree_(tree), payload_child_(payload_child) {
  for (const Resource resource : {Resource::kMemory, Resource::kCpuQuota, Resource::kCpuset}) {
    const auto index = static_cast<size_t>(resource);
    const CgroupPlace place = mounts_.PlaceOf(ControllerOf(resource), paths_);
    if (place.hierarchy == nullptr) continue;
    own_[index] = std::make_shared<LimitLevel>(
        resource, place, tree_.LevelAt(resource, {place.hierarchy, ParentOf(place.folder)}));
    if (payload_child.empty()) continue;
    const std::string payload = ChildOf(place.folder, payload_child);
    payload_[index] =
        std::make_shared<LimitLevel>(resource, CgroupPlace{place.hierarchy, payload}, nullptr);
  }
}

Limit CgroupLimitReader::Resolve(Resource resource, std::optional<double> machine_amount) {
  const auto index = static_cast<size_t>(resource);
  if (!own_[index]) return {};
  Bound own = own_[index]->bound(tree_);
  if (payload_[index]) own = Least(own, payload_[index]->bound(tree_));
  double inherited = kNoBound;
  double widest = 0;
  const LimitLevel* setter = nullptr;
  for (LimitLevel* level = own_[index]->parent(); level != nullptr; level = level->parent()) {
    const Bound bound = Finite(level->bound(tree_));
    widest = std::max(widest, bound.value_or(0));
    if (!bound || *bound > inherited) continue;
    inherited = *bound;
    setter = level;
  }
  if (resource == Resource::kCpuset) {
    // Every cgroup has a cpuset. It is a limit only where it narrows that of its parent.
    const double machine = machine_amount.value_or(widest);
    if (own >= std::min(inherited, machine)) own = kNoBound;
    if (inherited >= machine) inherited = kNoBound;
  }
  if (setter != nullptr && inherited < own.value_or(kNoBound)) {
    return {LimitState::kInherited, inherited, Finite(own), "/" + setter->folder()};
  }
  if (!own) return {};
  return *own == kNoBound ? Limit::Unlimited() : Limit::Own(*own);
}

Limits CgroupLimitReader::Read(Count machine_cpus, bool cpuset_is_shared) {
  Limits limits;
  limits.memory_bytes = Resolve(Resource::kMemory, std::nullopt);
  limits.cpu_cores = Tighter(Resolve(Resource::kCpuQuota, std::nullopt),
                             cpuset_is_shared ? Limit{} : Resolve(Resource::kCpuset, machine_cpus));
  const CgroupPlace cpu = mounts_.PlaceOf(Controller::kCpu, paths_);
  limits.cpu_weight = ParseCount(
      ReadCgroupFile(weight_, cpu, cpu.is_v2() ? "cpu.weight" : "cpu.shares", tree_.budget()));
  const CgroupPlace pids = mounts_.PlaceOf(Controller::kPids, paths_);
  Bound most_pids = ParseBound(ReadCgroupFile(pids_, pids, "pids.max", tree_.budget()));
  if (!payload_child_.empty()) {
    const std::string payload = ChildOf(pids.folder, payload_child_);
    most_pids = Least(most_pids, ParseBound(ReadCgroupFile(payload_pids_, {pids.hierarchy, payload},
                                                           "pids.max", tree_.budget())));
  }
  limits.pids = Finite(most_pids);
  return limits;
}

}  // namespace headroom
