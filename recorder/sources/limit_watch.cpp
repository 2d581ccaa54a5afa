#include "recorder/sources/limit_watch.h"

#include <algorithm>

namespace headroom {

void LimitWatch::Arm(CgroupWatcher& watcher, const CgroupMounts& mounts, const CgroupPaths& paths,
                     const std::string& payload_child) {
  // The old watches are held meanwhile, so that the kernel need not make them anew.
  const LimitWatch old = std::exchange(*this, {});
  const auto watch = [&](const Directory& root, std::string_view folder) {
    const std::shared_ptr<const FolderNews> news = watcher.Watch(root, folder);
    if (std::ranges::find(folders_, news) == folders_.end()) folders_.push_back(news);
    return news;
  };
  using enum Controller;
  for (const Controller controller : {kMemory, kCpu, kCpuset, kPids}) {
    const CgroupPlace place = mounts.PlaceOf(controller, paths);
    if (place.hierarchy == nullptr) continue;
    const Directory& root = place.hierarchy->root;
    const std::shared_ptr<const FolderNews> own = watch(root, place.folder);
    if (!own) continue;
    // An ancestor's limit on tasks is not recorded.
    for (std::string_view above = place.folder; controller != kPids && !above.empty();) {
      watch(root, above = ParentOf(above));
    }
    if (payload_child.empty()) continue;
    payload_parents_.push_back(own);
    const std::string payload = ChildOf(place.folder, payload_child);
    if (root.Has(payload)) watch(root, payload);
  }
  if (std::ranges::find(folders_, nullptr) != folders_.end()) Disarm();
  folders_.shrink_to_fit();
  news_when_armed_ = CountNews();
}

int64_t LimitWatch::CountNews() const {
  int64_t news = 0;
  for (const auto& folder : folders_) news += folder->writes;
  for (const auto& folder : payload_parents_) news += folder->subfolder_changes;
  return news;
}

}  // namespace headroom
