#include "recorder/sources/cgroup_walk.h"

#include <algorithm>
#include <set>

#include "recorder/sources/parse.h"

namespace headroom {
namespace {

void CollectMembers(const Directory& root, std::string_view folder, size_t most,
                    std::vector<int64_t>& members) {
  std::string_view listing = root.Read(ChildOf(folder, "cgroup.procs")).value_or("");
  while (members.size() < most && !listing.empty()) {
    // A process outside this reader's pid namespace is listed as 0.
    const int64_t pid = ParseCount(TakeWord(listing)).value_or(0);
    if (pid > 0) members.push_back(pid);
  }
  if (members.size() >= most) return;
  std::vector<std::string> children;
  std::ignore = root.ForEachFolder(folder, [&](std::string_view name, uint64_t /*inode*/) {
    children.push_back(ChildOf(folder, name));
  });
  for (const std::string& child : children) CollectMembers(root, child, most, members);
}

}  // namespace

CgroupWalk::CgroupWalk(const Hierarchy& hierarchy, Judge judge)
    : hierarchy_(&hierarchy), judge_(std::move(judge)) {}

CgroupWalk::Changes CgroupWalk::Walk() {
  ++walks_;
  Changes changes;
  Visit(root_, "", false, changes);
  return changes;
}

void CgroupWalk::Visit(Folder& folder, const std::string& path, bool is_new, Changes& changes) {
  if (folder.children.empty() && hierarchy_->is_kernel) {
    // Two links mean no subfolder, which is far cheaper to learn than a listing.
    const std::optional<struct stat> status = hierarchy_->root.Stat(path);
    if (status && status->st_nlink == 2) {
      folder.listed = true;
      return;
    }
  }
  const bool children_are_new = is_new || folder.listed;
  std::set<const Folder*> arrivals;
  folder.listed = hierarchy_->root.ForEachFolder(path, [&](std::string_view name, uint64_t inode) {
    auto child = folder.children.find(name);
    if (child == folder.children.end() || child->second.inode != inode) {
      const auto& foreign = hierarchy_->foreign_folders;
      if (path.empty() && std::ranges::find(foreign, name) != foreign.end()) return;
      const std::string child_path = ChildOf(path, name);
      if (child != folder.children.end()) Forget(child->second, child_path, changes);
      const Folder arrival{.inode = inode, .interest = judge_(child_path)};
      child = folder.children.insert_or_assign(std::string(name), arrival).first;
      if (arrival.interest.report) changes.added.push_back({child_path, inode, children_are_new});
      if (children_are_new) arrivals.insert(&child->second);
    }
    child->second.seen_in_walk = walks_;
  });
  // A listing that failed, say for lack of descriptors, must not end any container.
  if (!folder.listed) return;
  for (auto entry = folder.children.begin(); entry != folder.children.end();) {
    auto& [name, child] = *entry;
    if (child.seen_in_walk != walks_) {
      Forget(child, ChildOf(path, name), changes);
      entry = folder.children.erase(entry);
      continue;
    }
    if (child.interest.descend)
      Visit(child, ChildOf(path, name), arrivals.contains(&child), changes);
    ++entry;
  }
}

void CgroupWalk::Forget(const Folder& folder, const std::string& path, Changes& changes) {
  if (folder.interest.report) changes.removed.push_back(path);
  for (const auto& [name, child] : folder.children) Forget(child, ChildOf(path, name), changes);
}

std::vector<int64_t> MembersOf(const Directory& root, std::string_view folder, size_t most) {
  std::vector<int64_t> members;
  CollectMembers(root, folder, most, members);
  return members;
}

}  // namespace headroom
