#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "recorder/sources/cgroup_mounts.h"
#include "recorder/sources/cgroup_watcher.h"

namespace headroom {

// Tells when a container's limits may have been written to, in its own folders or an ancestor's.
class LimitWatch {
 public:
  // Call it before the limits are read, so that no write falls between the two.
  void Arm(CgroupWatcher& watcher, const CgroupMounts& mounts, const CgroupPaths& paths,
           const std::string& payload_child);
  void Disarm() { *this = {}; }

  // Whether every folder is watched. If not, there is always news.
  [[nodiscard]] bool is_armed() const { return !folders_.empty(); }
  // Ask after each poll, and arm it again if so.
  [[nodiscard]] bool HasNews(const CgroupWatcher& watcher) const {
    return !is_armed() || (watcher.had_news() && CountNews() != news_when_armed_);
  }

 private:
  [[nodiscard]] int64_t CountNews() const;

  std::vector<std::shared_ptr<const FolderNews>> folders_;
  // Those of them in which a payload child may appear.
  std::vector<std::shared_ptr<const FolderNews>> payload_parents_;
  int64_t news_when_armed_ = 0;
};

}  // namespace headroom
