#include "tools/push/cursor_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <sstream>

#include "recorder/os/log.h"

namespace headroom {
namespace {

constexpr std::string_view kCursorMark = "headroom-push-1";
// One short line of a fixed length, which a disk writes whole.
constexpr size_t kCursorBytes = 128;

}  // namespace

CursorFile::CursorFile(std::filesystem::path file)
    : path_(std::move(file)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  if (!file_) {
    throw Error(fmt::format("cannot write {}: {}; `headroom push --cursor FILE` keeps it elsewhere",
                            path_.string(), LastSystemError()));
  }
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Error(fmt::format("{} is in use: another headroom is pushing this file there already",
                            path_.string()));
  }
  std::string text(kCursorBytes, '\0');
  text.resize(std::max<ssize_t>(0, pread(file_.get(), text.data(), text.size(), 0)));
  // A power cut can leave a new file as zeros.
  if (text.find_first_not_of('\0') == std::string::npos && text.size() >= file_size(path_)) return;
  std::string mark;
  auto& [sent, sending] = position_;
  if (!(std::istringstream(text) >> mark >> sent.id >> sent.unix_ms >> sending.id >>
        sending.unix_ms) ||
      mark != kCursorMark) {
    throw Error(
        fmt::format("{} is not a cursor of `push`; without that file, everything is sent again",
                    path_.string()));
  }
}

void CursorFile::Save(const PushPosition& position) {
  const auto& [sent, sending] = position;
  const std::string text = fmt::format("{:<{}}\n",
                                       fmt::format("{} {} {} {} {}", kCursorMark, sent.id,
                                                   sent.unix_ms, sending.id, sending.unix_ms),
                                       kCursorBytes - 1);
  if (pwrite(file_.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      (sending.id != 0 && fdatasync(file_.get()) != 0)) {
    throw Error(fmt::format("cannot write {}: {}", path_.string(), LastSystemError()));
  }
  position_ = position;
}

}  // namespace headroom
