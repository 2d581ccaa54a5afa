#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "recorder/sources/cgroup_mounts.h"
#include "recorder/sources/cgroup_watcher.h"

namespace headroom {

// Follows one hierarchy's folders from tick to tick. Which folders exist comes from listings; a
// watch spares it listing a folder in which nothing was made or removed.
class CgroupWalk {
 public:
  struct Interest {
    bool report = false;
    bool descend = true;
  };
  // Asked once for each new folder.
  using Judge = std::function<Interest(const std::string& path)>;

  struct Found {
    std::string path;
    uint64_t inode = 0;
    bool is_new = false;  // Certainly made since the previous walk.
  };
  // A folder that was made again under the same name is in both.
  struct Changes {
    std::vector<std::string> removed;
    std::vector<Found> added;  // Parents first, and of two siblings the older.
    // Each removal that a watch has seen, also of a folder that came and went between two walks.
    std::vector<std::string> deleted;
  };

  // The hierarchy and the watcher must outlive it.
  CgroupWalk(const Hierarchy& hierarchy, CgroupWatcher& watcher, Judge judge);
  // `thorough`: lists even the folders of which there is no news.
  Changes Walk(bool thorough);

 private:
  struct Listing;
  struct Folder {
    uint64_t inode = 0;
    int64_t seen_in_walk = 0;
    bool reported = false;
    bool is_new = false;
    std::unique_ptr<Listing> listing;  // Only of those that are looked into.
  };
  struct Listing {
    using Children = std::map<std::string, Folder, std::less<>>;
    Children children;
    std::vector<Children::value_type*> branches;  // Those with listings of their own.
    bool is_complete = false;
    std::shared_ptr<const FolderNews> news;
    int64_t changes_when_listed = 0;
  };

  void Visit(Folder& folder, const std::string& path, bool thorough, Changes& changes);
  void List(Folder& folder, const std::string& path, Changes& changes);
  static void NoteDeletions(const Listing& listing, const std::string& path, Changes& changes);
  static void Forget(const Folder& folder, const std::string& path, Changes& changes);

  const Hierarchy* hierarchy_;
  CgroupWatcher* watcher_;
  Judge judge_;
  Folder root_;
  int64_t walks_ = 0;
};

// The processes in a cgroup and beneath it, up to `most`.
std::vector<int64_t> MembersOf(const Directory& root, std::string_view folder, size_t most);

}  // namespace headroom
