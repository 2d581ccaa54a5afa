#include "recorder/sources/cgroup_walk.h"

#include <algorithm>
#include <utility>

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

CgroupWalk::CgroupWalk(const Hierarchy& hierarchy, CgroupWatcher& watcher, Judge judge)
    : hierarchy_(&hierarchy),
      watcher_(&watcher),
      judge_(std::move(judge)),
      root_{.listing = std::make_unique<Listing>()} {}

CgroupWalk::Changes CgroupWalk::Walk(bool thorough) {
  ++walks_;
  Changes changes;
  Visit(root_, "", thorough, changes);
  // The kernel numbers cgroups in the order in which they are made, and lists them by a hash.
  std::ranges::stable_sort(changes.added, {}, [](const Found& found) {
    return std::pair(std::ranges::count(found.path, '/'), found.inode);
  });
  return changes;
}

void CgroupWalk::Visit(Folder& folder, const std::string& path, bool thorough, Changes& changes) {
  Listing& listing = *folder.listing;
  NoteDeletions(listing, path, changes);
  if (thorough || !listing.is_complete) listing.news = watcher_->Watch(hierarchy_->root, path);
  if (thorough || !listing.is_complete || !listing.news ||
      listing.news->subfolder_changes != listing.changes_when_listed) {
    if (listing.news) listing.changes_when_listed = listing.news->subfolder_changes;
    List(folder, path, changes);
  }
  for (auto* branch : listing.branches) {
    Visit(branch->second, ChildOf(path, branch->first), thorough, changes);
  }
}

void CgroupWalk::List(Folder& folder, const std::string& path, Changes& changes) {
  Listing& listing = *folder.listing;
  auto& children = listing.children;
  listing.branches.clear();
  const bool children_are_new = std::exchange(folder.is_new, false) || listing.is_complete;
  if (children.empty() && hierarchy_->is_kernel) {
    // Two links mean no subfolder, which is far cheaper to learn than a listing.
    const std::optional<struct stat> status = hierarchy_->root.Stat(path);
    listing.is_complete = status && status->st_nlink == 2;
    if (listing.is_complete) return;
  }
  const auto see = [&](std::string_view name, uint64_t inode) {
    auto child = children.find(name);
    if (child == children.end() || child->second.inode != inode) {
      const auto& foreign = hierarchy_->foreign_folders;
      if (path.empty() && std::ranges::find(foreign, name) != foreign.end()) return;
      const std::string child_path = ChildOf(path, name);
      if (child != children.end()) Forget(child->second, child_path, changes);
      const Interest interest = judge_(child_path);
      Folder arrival{.inode = inode, .reported = interest.report, .is_new = children_are_new};
      if (interest.descend) arrival.listing = std::make_unique<Listing>();
      child = children.insert_or_assign(std::string(name), std::move(arrival)).first;
      if (interest.report) changes.added.push_back({child_path, inode, children_are_new});
    }
    child->second.seen_in_walk = walks_;
  };
  listing.is_complete = hierarchy_->root.ForEachFolder(path, see);
  // A listing that failed, say for lack of descriptors, must not end any container.
  if (!listing.is_complete) return;
  for (auto entry = children.begin(); entry != children.end();) {
    const auto& [name, child] = *entry;
    if (child.seen_in_walk != walks_) {
      Forget(child, ChildOf(path, name), changes);
      entry = children.erase(entry);
      continue;
    }
    if (child.listing) listing.branches.push_back(&*entry);
    ++entry;
  }
}

void CgroupWalk::NoteDeletions(const Listing& listing, const std::string& path, Changes& changes) {
  if (!listing.news) return;
  for (const std::string& name : listing.news->deleted)
    changes.deleted.push_back(ChildOf(path, name));
}

void CgroupWalk::Forget(const Folder& folder, const std::string& path, Changes& changes) {
  if (folder.reported) changes.removed.push_back(path);
  if (!folder.listing) return;
  NoteDeletions(*folder.listing, path, changes);
  for (const auto& [name, child] : folder.listing->children) {
    Forget(child, ChildOf(path, name), changes);
  }
}

std::vector<int64_t> MembersOf(const Directory& root, std::string_view folder, size_t most) {
  std::vector<int64_t> members;
  CollectMembers(root, folder, most, members);
  return members;
}

}  // namespace headroom
