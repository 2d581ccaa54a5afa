#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "recorder/sources/cgroup_mounts.h"

namespace headroom {

// Follows one hierarchy's folders from tick to tick. It lists them each time rather than watching
// them, so there is no inotify limit to run into and no event to miss.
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
    std::vector<Found> added;  // Parents first.
  };

  CgroupWalk(const Hierarchy& hierarchy, Judge judge);
  Changes Walk();

 private:
  struct Folder {
    uint64_t inode = 0;
    int64_t seen_in_walk = 0;
    Interest interest;
    bool listed = false;  // Whether the previous walk saw all of its children.
    std::map<std::string, Folder, std::less<>> children;
  };

  void Visit(Folder& folder, const std::string& path, bool is_new, Changes& changes);
  static void Forget(const Folder& folder, const std::string& path, Changes& changes);

  const Hierarchy* hierarchy_;
  Judge judge_;
  Folder root_;
  int64_t walks_ = 0;
};

// The processes in a cgroup and beneath it, up to `most`.
std::vector<int64_t> MembersOf(const Directory& root, std::string_view folder, size_t most);

}  // namespace headroom
