#include "recorder/sources/cgroup_watcher.h"

#include <sys/inotify.h>

#include <array>
#include <cstring>
#include <utility>

#include "recorder/sources/parse.h"

namespace headroom {
namespace {

constexpr int64_t kFewestUserWatches = 8192;

bool CannotHoldALimit(std::string_view name) {
  return name == "cgroup.procs" || name == "cgroup.threads" || name == "tasks" ||
         name.find(".events") != std::string_view::npos;
}

}  // namespace

struct CgroupWatcher::Entry : FolderNews, std::enable_shared_from_this<Entry> {
  Entry(CgroupWatcher& its_watcher, int its_number) : watcher(its_watcher), number(its_number) {
    watcher.entries_[number] = this;
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    inotify_rm_watch(watcher.inotify_.get(), number);
    watcher.entries_.erase(number);
  }

  CgroupWatcher& watcher;
  int number;
};

void CgroupWatcher::Start(const Directory& host_root) {
  inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const Count user_watches = ParseCount(host_root.Read("proc/sys/fs/inotify/max_user_watches"));
  most_watches_ = user_watches.value_or(kFewestUserWatches) / 4;
}

std::shared_ptr<const FolderNews> CgroupWatcher::Watch(const Directory& root,
                                                       std::string_view folder) {
  if (!inotify_) return nullptr;
  const int number = inotify_add_watch(inotify_.get(), root.PathOf(folder).c_str(),
                                       IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
  if (number < 0) return nullptr;
  const auto known = entries_.find(number);
  if (known != entries_.end()) return known->second->shared_from_this();
  // Only the kernel knows whether a folder is watched already, so one too many is given back.
  const auto entry = std::make_shared<Entry>(*this, number);
  return std::ssize(entries_) <= most_watches_ ? entry : nullptr;
}

void CgroupWatcher::Poll() {
  had_news_ = false;
  if (std::exchange(had_deletions_, false)) {
    for (const auto& [number, entry] : entries_) entry->deleted.clear();
  }
  std::array<char, 4096> events{};
  for (ssize_t length = 0;
       inotify_ && (length = read(inotify_.get(), events.data(), events.size())) > 0;) {
    for (const char* at = events.data(); at < events.data() + length;) {
      inotify_event event{};
      std::memcpy(&event, at, sizeof event);
      at += sizeof event;
      Note(event.wd, event.mask, {at, strnlen(at, event.len)});
      at += event.len;
    }
  }
}

void CgroupWatcher::Note(int number, uint32_t mask, std::string_view name) {
  if (const bool is_folder = (mask & IN_ISDIR) != 0; is_folder || !CannotHoldALimit(name)) {
    had_news_ = true;
    if (const auto found = entries_.find(number); found != entries_.end()) {
      ++(is_folder ? found->second->subfolder_changes : found->second->writes);
      if (is_folder && (mask & IN_DELETE) != 0) {
        found->second->deleted.emplace_back(name);
        had_deletions_ = true;
      }
    }
  }
  if ((mask & IN_Q_OVERFLOW) == 0) return;
  for (const auto& [any_number, entry] : entries_) {
    ++entry->subfolder_changes;
    ++entry->writes;
  }
}

}  // namespace headroom
