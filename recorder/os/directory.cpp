#include "recorder/os/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace headroom {
namespace {

constexpr size_t kFirstBufferBytes = 16UL * 1024;
constexpr size_t kLargestFileBytes = 16UL * 1024 * 1024;
// The kernel hands out long files a page at a time, less any line that would not fit. So only a
// read well short of a page is surely the end, and saves asking again.
constexpr ssize_t kSurelyShortBytes = 3072;

bool ForEachEntry(const std::string& path, const std::function<void(const dirent&)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return false;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr) return errno == 0;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") visit(*entry);
  }
}

}  // namespace

std::optional<std::string_view> ReadWhole(const Descriptor& file) {
  if (!file) return std::nullopt;
  static thread_local std::string buffer(kFirstBufferBytes, '\0');
  size_t length = 0;
  while (length < kLargestFileBytes) {
    if (length + kFirstBufferBytes / 2 > buffer.size()) buffer.resize(buffer.size() * 2);
    const ssize_t got =
        pread(file.get(), &buffer[length], buffer.size() - length, static_cast<off_t>(length));
    if (got < 0) return std::nullopt;
    const bool first = length == 0;
    length += got;
    if (got == 0 || (first && got < kSurelyShortBytes)) {
      return std::string_view(buffer).substr(0, length);
    }
  }
  errno = EFBIG;
  return std::nullopt;
}

std::string Directory::PathOf(std::string_view relative) const {
  std::string path = path_.native();
  if (!relative.empty() && !path.ends_with('/')) path += '/';
  return path += relative;
}

void Directory::Hold() {
  Descriptor folder(open(path_.c_str(), O_PATH | O_CLOEXEC | O_DIRECTORY));
  if (folder) held_ = std::make_shared<const Descriptor>(std::move(folder));
}

Descriptor Directory::Open(std::string_view relative) const {
  // O_NONBLOCK: a named pipe in a file's place must not stop the sampling.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
  if (held_ && !relative.empty() && !relative.starts_with('/')) {
    return Descriptor(openat(held_->get(), std::string(relative).c_str(), kFlags));
  }
  return Descriptor(open(PathOf(relative).c_str(), kFlags));
}

std::optional<std::string_view> Directory::Read(std::string_view relative) const {
  return ReadWhole(Open(relative));
}

std::optional<struct stat> Directory::Stat(std::string_view relative) const {
  struct stat status{};
  return stat(PathOf(relative).c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::optional<std::string> Directory::ReadLink(std::string_view relative) const {
  std::error_code failure;
  const std::filesystem::path target = std::filesystem::read_symlink(PathOf(relative), failure);
  return failure ? std::nullopt : std::optional(target.string());
}

bool Directory::ForEachFolder(std::string_view relative,
                              const std::function<void(std::string_view, uint64_t)>& visit) const {
  return ForEachEntry(PathOf(relative), [&](const dirent& entry) {
    std::error_code gone;
    if (entry.d_type == DT_DIR ||
        (entry.d_type == DT_UNKNOWN &&
         is_directory(
             symlink_status(std::filesystem::path(PathOf(relative)) / entry.d_name, gone)))) {
      visit(entry.d_name, entry.d_ino);
    }
  });
}

std::vector<std::string> Directory::List(std::string_view relative) const {
  std::vector<std::string> names;
  ForEachEntry(PathOf(relative), [&](const dirent& entry) { names.emplace_back(entry.d_name); });
  std::ranges::sort(names);
  return names;
}

bool Directory::IsKernelFilesystem() const {
  struct statfs status{};
  return statfs(path_.c_str(), &status) == 0 &&
         (status.f_type == PROC_SUPER_MAGIC || status.f_type == CGROUP_SUPER_MAGIC ||
          status.f_type == CGROUP2_SUPER_MAGIC);
}

}  // namespace headroom
