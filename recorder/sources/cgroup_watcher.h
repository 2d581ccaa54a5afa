#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "recorder/os/directory.h"

namespace headroom {

// How often something has happened in one folder. A count may rise without cause.
struct FolderNews {
  int64_t subfolder_changes = 0;
  int64_t writes = 0;  // Other than to the files that move processes or signal events.
  std::vector<std::string> deleted;  // The subfolders that the latest poll saw removed.
};

// Learns from inotify which cgroup folders need another look. A watch can always be refused, and
// the caller must then look at every tick. For one thread; it outlives its watches.
class CgroupWatcher {
 public:
  CgroupWatcher() = default;
  CgroupWatcher(const CgroupWatcher&) = delete;
  CgroupWatcher& operator=(const CgroupWatcher&) = delete;
  ~CgroupWatcher() = default;

  // Until this is called it refuses all watches. It takes at most a quarter of the user's, since
  // other programs fail without them.
  void Start(const Directory& host_root);
  // Null if refused. The folder is watched for as long as someone holds the result.
  std::shared_ptr<const FolderNews> Watch(const Directory& root, std::string_view folder);
  // Brings all news up to date.
  void Poll();
  // Whether the latest poll changed any count.
  [[nodiscard]] bool had_news() const { return had_news_; }

 private:
  struct Entry;

  void Note(int number, uint32_t mask, std::string_view name);

  Descriptor inotify_;
  int64_t most_watches_ = 0;
  bool had_news_ = false;
  bool had_deletions_ = false;
  std::unordered_map<int, Entry*> entries_;  // By the kernel's number.
};

}  // namespace headroom
