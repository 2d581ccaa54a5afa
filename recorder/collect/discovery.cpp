#include "recorder/collect/discovery.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/naming/classify.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

bool IsUnit(const FoundCgroup& cgroup) {
  return cgroup.classification.claim == Classification::Claim::kUnit;
}

// A runtime puts a relative path beneath its caller's cgroup, which differs by controller.
bool OneEndsTheOther(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  return a == b || (a.ends_with(b) && a[a.size() - b.size() - 1] == '/');
}

std::vector<int64_t> SortedMembers(const Hierarchy& hierarchy, std::string_view folder) {
  constexpr size_t kMostCompared = 4096;
  std::vector<int64_t> members = MembersOf(hierarchy.root, folder, kMostCompared);
  std::ranges::sort(members);
  return members;
}

}  // namespace

Discovery::Discovery(const CgroupMounts& mounts, CgroupWatcher& watcher,
                     const CollectorOptions& options)
    : mounts_(mounts),
      host_root_(options.host_root),
      proc_(options.host_root / "proc"),
      cgroup_globs_(options.cgroups),
      exclude_globs_(options.excludes) {
  for (const Hierarchy& hierarchy : mounts.hierarchies()) {
    // No container is in blkio or cpuset alone, so those are only probed.
    if (hierarchy.controller > Controller::kPids && !walks_.empty()) break;
    walks_.emplace_back(hierarchy, watcher,
                        [this](const std::string& path) { return Judge(path); });
  }
}

std::optional<Classification> Discovery::Claim(const std::string& path) const {
  std::optional<Classification> claim = Classify(path, host_root_);
  if (claim && claim->claim != Classification::Claim::kOverhead) return claim;
  const auto matches = [&](const std::string& glob) { return MatchesPathGlob(glob, path); };
  if (!std::ranges::any_of(cgroup_globs_, matches)) return claim;
  return Classification{.description = {.runtime = "cgroup", .name = std::string(LeafOf(path))}};
}

bool Discovery::IsExcluded(std::string_view path) const {
  for (; !path.empty(); path = ParentOf(path)) {
    const auto matches = [&](const std::string& glob) {
      return MatchesPathGlob(glob, path) || MatchesPathGlob(glob, LeafOf(path));
    };
    if (std::ranges::any_of(exclude_globs_, matches)) return true;
  }
  return false;
}

std::optional<Discovery::Claimed> Discovery::ContainerAt(std::string_view path) const {
  if (IsExcluded(path)) return std::nullopt;
  std::optional<Claimed> holder;
  // From the inside out: the outermost wins, except that any container wins over a unit.
  for (; !path.empty(); path = ParentOf(path)) {
    std::optional<Classification> claim = Claim(std::string(path));
    if (!claim) continue;
    const bool is_unit = claim->claim == Classification::Claim::kUnit;
    if (claim->claim == Classification::Claim::kOverhead) {
      holder.reset();
    } else if (!holder || holder->is_unit() || !is_unit) {
      holder = {std::string(path), std::move(*claim)};
    }
  }
  return holder;
}

CgroupWalk::Interest Discovery::Judge(const std::string& path) const {
  if (IsExcluded(path)) return {.report = false, .descend = false};
  const std::optional<Classification> claim = Claim(path);
  if (!claim) return {.report = false, .descend = true};
  return {.report = claim->claim != Classification::Claim::kOverhead,
          .descend = claim->claim == Classification::Claim::kUnit};
}

Discovery::Changes Discovery::Refresh(bool thorough) {
  std::vector<CgroupWalk::Changes> walked;
  walked.reserve(walks_.size());
  for (CgroupWalk& walk : walks_) walked.push_back(walk.Walk(thorough));
  // All removals come first, so that a restarted container does not join its predecessor's folders.
  for (size_t index = 0; index < walked.size(); ++index) {
    for (const std::string& path : walked[index].removed) Remove(index, path);
  }
  for (size_t index = 0; index < walked.size(); ++index) {
    for (const CgroupWalk::Found& found : walked[index].added) Add(index, found);
    if (&mounts_.hierarchies()[index] != mounts_.MemoryHierarchy()) continue;
    for (const std::string& path : walked[index].deleted) {
      // Timers start and end units all day long, and few of those are worth a row.
      std::optional<Claimed> claimed = ContainerAt(path);
      if (claimed && claimed->path == path && !claimed->is_unit()) {
        changes_.deleted.push_back(std::move(*claimed));
      }
    }
  }
  if (std::exchange(needs_review_, false)) {
    for (const auto& [serial, cgroup] : cgroups_) {
      const bool recordable = IsRecordable(*cgroup);
      if (recordable == cgroup->recorded) continue;
      (recordable ? changes_.started : changes_.gone).push_back(cgroup);
      cgroup->recorded = recordable;
    }
  }
  return std::exchange(changes_, {});
}

bool Discovery::IsRecordable(const FoundCgroup& cgroup) const {
  for (size_t index = 0; index < walks_.size(); ++index) {
    const std::optional<std::string>& path = cgroup.paths[index];
    if (!path) continue;
    if (IsExcluded(*path)) return false;
    const auto& owners = owner_of_[index];
    // The outermost wins, except that any container wins over a unit.
    for (std::string_view above = ParentOf(*path); !above.empty(); above = ParentOf(above)) {
      const auto holder = owners.find(above);
      if (holder == owners.end()) continue;
      if (!IsUnit(*holder->second) || (IsUnit(cgroup) && holder->second->recorded)) return false;
    }
    if (!IsUnit(cgroup)) continue;
    for (auto below = owners.lower_bound(*path + '/');
         below != owners.end() && IsBeneath(below->first, *path); ++below) {
      if (!IsUnit(*below->second)) return false;
    }
  }
  return true;
}

void Discovery::Add(size_t index, const CgroupWalk::Found& found) {
  if (owner_of_[index].contains(found.path)) return;
  const auto [first, last] = by_leaf_.equal_range(LeafOf(found.path));
  for (auto namesake = first; namesake != last; ++namesake) {
    FoundCgroup& known = *namesake->second;
    if (!known.paths[index] &&
        (known.path == found.path || (!IsUnit(known) && OneEndsTheOther(known.path, found.path)))) {
      Bind(known, index, found.path);
      return;
    }
  }
  const auto cgroup = std::make_shared<FoundCgroup>(
      FoundCgroup{.serial = ++last_serial_,
                  .classification = Claim(found.path).value_or(Classification{}),
                  .anchor = index,
                  .path = found.path,
                  .inode = found.inode,
                  .is_new = found.is_new});
  cgroups_[cgroup->serial] = cgroup;
  by_leaf_.emplace(LeafOf(cgroup->path), cgroup.get());
  Bind(*cgroup, index, found.path);
  if (mounts_.hierarchies().size() == 1) return;
  const std::vector<int64_t> member = MembersOf(mounts_.hierarchies()[index].root, found.path, 1);
  Locate(*cgroup, member.empty() ? std::nullopt : std::optional(member.front()));
}

void Discovery::Locate(FoundCgroup& cgroup, std::optional<int64_t> member) {
  std::optional<CgroupPaths> membership;
  for (size_t index = 0; index < mounts_.hierarchies().size(); ++index) {
    if (cgroup.paths[index] || !cgroups_.contains(cgroup.serial)) continue;
    if (mounts_.hierarchies()[index].root.Has(cgroup.path)) {
      Bind(cgroup, index, cgroup.path);
      continue;
    }
    if (!member) continue;
    if (!membership) {
      membership =
          mounts_.ParseMembership(proc_.Read(fmt::format("{}/cgroup", *member)).value_or(""));
    }
    const std::string member_path = (*membership)[index].value_or("");
    if (const std::optional<std::string> folder = FolderFromMember(cgroup, index, member_path)) {
      Bind(cgroup, index, *folder);
    }
  }
}

// A member may sit in a cgroup that it shares with others, whose use is not this container's.
std::optional<std::string> Discovery::FolderFromMember(const FoundCgroup& cgroup, size_t index,
                                                       std::string_view member_path) const {
  const Hierarchy& hierarchy = mounts_.hierarchies()[index];
  if (member_path.empty() || !hierarchy.root.Has(member_path)) return std::nullopt;
  for (std::string_view folder = member_path; !folder.empty(); folder = ParentOf(folder)) {
    if (LeafOf(folder) == LeafOf(cgroup.path)) return std::string(folder);
  }
  // A cpuset only limits, so it may be shared. A unit can be alone in its slice by chance.
  if (hierarchy.controller == Controller::kCpuset ||
      (!IsBeneath(cgroup.path, member_path) && !owner_of_[index].contains(member_path) &&
       SortedMembers(hierarchy, member_path) ==
           SortedMembers(mounts_.hierarchies()[cgroup.anchor], cgroup.path))) {
    return std::string(member_path);
  }
  return std::nullopt;
}

void Discovery::Bind(FoundCgroup& cgroup, size_t index, const std::string& path) {
  if (index < walks_.size()) {
    const auto owner = owner_of_[index].find(path);
    if (owner != owner_of_[index].end()) {
      // It was found twice while it had no member to join the two by. The earlier one stays.
      if (owner->second->serial < cgroup.serial) return;
      Drop(*owner->second);
    }
  }
  const std::string& bound = cgroup.paths[index].emplace(path);
  if (index < walks_.size()) owner_of_[index][bound] = &cgroup;
  ++cgroup.paths_version;
  needs_review_ = true;
}

void Discovery::Remove(size_t index, const std::string& path) {
  const auto owner = owner_of_[index].find(path);
  if (owner == owner_of_[index].end()) return;
  FoundCgroup& cgroup = *owner->second;
  if (cgroup.anchor == index) {
    Drop(cgroup);
    return;
  }
  owner_of_[index].erase(owner);
  cgroup.paths[index].reset();
  ++cgroup.paths_version;
  needs_review_ = true;
}

void Discovery::Drop(FoundCgroup& cgroup) {
  for (size_t index = 0; index < walks_.size(); ++index) {
    if (const std::optional<std::string>& path = cgroup.paths[index]) owner_of_[index].erase(*path);
  }
  const auto [first, last] = by_leaf_.equal_range(LeafOf(cgroup.path));
  by_leaf_.erase(
      std::find_if(first, last, [&](const auto& entry) { return entry.second == &cgroup; }));
  needs_review_ = true;
  const std::shared_ptr<FoundCgroup> dropped = cgroups_.extract(cgroup.serial).mapped();
  if (dropped->recorded) changes_.gone.push_back(dropped);
}

const FoundCgroup* Discovery::HolderOf(std::string_view membership) const {
  const CgroupPaths paths = mounts_.ParseMembership(membership);
  for (size_t index = 0; index < walks_.size(); ++index) {
    const std::string path = paths[index].value_or("");
    for (std::string_view folder = path; !folder.empty(); folder = ParentOf(folder)) {
      const auto owner = owner_of_[index].find(folder);
      if (owner != owner_of_[index].end() && owner->second->recorded) return owner->second;
    }
  }
  return nullptr;
}

}  // namespace headroom
