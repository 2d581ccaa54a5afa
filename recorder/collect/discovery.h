#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recorder/collect/options.h"
#include "recorder/sources/cgroup_walk.h"

namespace headroom {

// A cgroup that is a container, with its folder in each hierarchy.
struct FoundCgroup {
  int64_t serial = 0;  // In the order of discovery.
  Classification classification;
  CgroupPaths paths;
  int64_t paths_version = 0;  // Rises whenever `paths` changes.
  size_t anchor = 0;          // The hierarchy whose folder is this run: it ends with that folder.
  std::string path;           // In the anchor.
  uint64_t inode = 0;
  bool is_new = false;  // Made since the tick before it was found.
  bool recorded = false;
};

// Keeps the set of cgroups to record: those that a runtime claims or a --cgroup glob matches, each
// joined across the v1 hierarchies, and none together with an ancestor.
class Discovery {
 public:
  // A path at which a container is recorded, whether or not it exists.
  struct Claimed {
    std::string path;
    Classification classification;

    [[nodiscard]] bool is_unit() const {
      return classification.claim == Classification::Claim::kUnit;
    }
  };
  struct Changes {
    std::vector<std::shared_ptr<FoundCgroup>> started;
    std::vector<std::shared_ptr<FoundCgroup>> gone;  // Or no longer to be recorded.
    // Each removal of a container's folder from the memory hierarchy that inotify has seen.
    std::vector<Claimed> deleted;
  };

  // The mounts and the watcher must outlive it.
  Discovery(const CgroupMounts& mounts, CgroupWatcher& watcher, const CollectorOptions& options);
  Discovery(const Discovery&) = delete;
  Discovery& operator=(const Discovery&) = delete;
  ~Discovery() = default;

  // `thorough`: lists even the folders of which the watcher has no news.
  Changes Refresh(bool thorough);
  // Looks for the folders that it still lacks. Its path can differ from one v1 hierarchy to the
  // next, and then only a member can tell.
  void Locate(FoundCgroup& cgroup, std::optional<int64_t> member);

  // The recorded cgroup that holds a process, given the text of its /proc/PID/cgroup.
  [[nodiscard]] const FoundCgroup* HolderOf(std::string_view membership) const;
  // The container that a cgroup is or lies in, judged by its path alone.
  [[nodiscard]] std::optional<Claimed> ContainerAt(std::string_view path) const;

 private:
  [[nodiscard]] std::optional<Classification> Claim(const std::string& path) const;
  [[nodiscard]] bool IsExcluded(std::string_view path) const;
  [[nodiscard]] CgroupWalk::Interest Judge(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> FolderFromMember(const FoundCgroup& cgroup, size_t index,
                                                            std::string_view member_path) const;
  [[nodiscard]] bool IsRecordable(const FoundCgroup& cgroup) const;
  void Add(size_t index, const CgroupWalk::Found& found);
  void Remove(size_t index, const std::string& path);
  void Bind(FoundCgroup& cgroup, size_t index, const std::string& path);
  void Drop(FoundCgroup& cgroup);

  const CgroupMounts& mounts_;
  Directory host_root_;
  Directory proc_;
  std::vector<std::string> cgroup_globs_;
  std::vector<std::string> exclude_globs_;
  std::vector<CgroupWalk> walks_;  // By hierarchy, for the first few.
  std::map<int64_t, std::shared_ptr<FoundCgroup>> cgroups_;
  // The keys of both lie in the cgroups that they lead to.
  std::array<std::map<std::string_view, FoundCgroup*>, kControllerCount> owner_of_;
  std::multimap<std::string_view, FoundCgroup*> by_leaf_;
  Changes changes_;
  bool needs_review_ = false;
  int64_t last_serial_ = 0;
};

}  // namespace headroom
