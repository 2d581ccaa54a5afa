#include "recorder/naming/metadata_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "recorder/os/log.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int kMetadataReadFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
constexpr int kMetadataPassFlags = O_PATH | O_CLOEXEC | O_DIRECTORY;

// openat2(2) of Linux 5.6. The portable build has older headers, but also runs on newer kernels.
constexpr long kOpenat2Call = 437;
constexpr uint64_t kResolveInRoot = 0x10;
struct OpenHow {
  uint64_t flags = 0;
  uint64_t mode = 0;
  uint64_t resolve = 0;
};

Descriptor OpenInRoot(const Directory& root, const std::string& path, int flags) {
  // /var/lib/docker is often a link to another disk, which is that of the host and not ours.
  if (root.path() != "/") {
    const Descriptor top(open(root.path().c_str(), kMetadataPassFlags));
    OpenHow how{.flags = static_cast<uint64_t>(flags), .resolve = kResolveInRoot};
    const auto number = syscall(kOpenat2Call, top.get(), path.c_str(), &how, sizeof how);
    // An old kernel or a system call filter leaves the plain way.
    if (number >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN)) {
      return Descriptor(static_cast<int>(number));
    }
  }
  return Descriptor(open((root.path().native() + '/' + path).c_str(), flags));
}

}  // namespace

MetadataPath MetadataPath::Below(std::string_view relative) const {
  if (untrusted.empty()) return {ChildOf(trusted, relative), ""};
  return {trusted, ChildOf(untrusted, relative)};
}

Descriptor OpenMetadata(const Directory& root, const MetadataPath& path) {
  std::string_view rest = path.untrusted;
  const auto flags = [&] { return rest.empty() ? kMetadataReadFlags : kMetadataPassFlags; };
  Descriptor file = OpenInRoot(root, path.trusted, flags());
  while (file && !rest.empty()) {
    const std::string name(TakeUntil(rest, '/'));
    if (name.empty()) continue;
    if (name == "..") return {};
    file = Descriptor(openat(file.get(), name.c_str(), flags() | O_NOFOLLOW));
  }
  if (!file && errno == EACCES) {
    LogOnce(
        "no permission to read a runtime's files, so some containers go by their ids; "
        "record as root to get their names");
  }
  return file;
}

std::optional<std::string> ReadRegularFile(const Descriptor& file, int64_t most_bytes) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) {
    errno = EINVAL;
    return std::nullopt;
  }
  std::string text;
  if (status.st_size <= most_bytes) text.reserve(status.st_size);
  std::array<char, 16 * kKiB> chunk{};
  while (std::max<int64_t>(status.st_size, std::ssize(text)) <= most_bytes) {
    const ssize_t got = read(file.get(), chunk.data(), chunk.size());
    if (got < 0) return std::nullopt;
    if (got == 0) return text;
    text.append(chunk.data(), got);
  }
  errno = EFBIG;
  return std::nullopt;
}

nlohmann::json ReadMetadataJson(const Directory& root, const MetadataPath& path,
                                JsonFields fields) {
  const std::optional<std::string> text = ReadRegularFile(OpenMetadata(root, path), 4 * kMiB);
  return text ? PickJson(*text, fields).value_or(nullptr) : nullptr;
}

bool ChangeDetector::HasChanged(const Descriptor& file) {
  struct stat status{};
  if (file && fstat(file.get(), &status) != 0) return true;
  const std::chrono::nanoseconds changed = std::chrono::seconds(status.st_ctim.tv_sec) +
                                           std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  const std::array<int64_t, 4> stamp{static_cast<int64_t>(status.st_dev),
                                     static_cast<int64_t>(status.st_ino), status.st_size,
                                     changed.count()};
  if (stamp_ == stamp) return false;
  // File times move in steps, so a file that has only just changed can change again unnoticed.
  const auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
  stamp_ =
      std::chrono::abs(age) < std::chrono::milliseconds(20) ? std::nullopt : std::optional(stamp);
  return true;
}

}  // namespace headroom
