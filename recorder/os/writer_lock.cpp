#include "recorder/os/writer_lock.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "recorder/os/directory.h"
#include "recorder/os/log.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Two bytes of the file are two locks.
constexpr off_t kWriterByte = 0;
constexpr off_t kRecorderByte = 1;
constexpr int64_t kRetryMs = 10;

std::string LockPathOf(const std::filesystem::path& database) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(database, ignored).string() + ".lock";
}

struct flock ByteLock(off_t byte) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool TryLock(const Descriptor& file, off_t byte) {
  struct flock lock = ByteLock(byte);
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

bool HeldByAnother(const Descriptor& file, off_t byte) {
  struct flock lock = ByteLock(byte);
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

WriterLock::WriterLock(const std::filesystem::path& database, Holder holder, int64_t timeout_ms)
    // Only those who may write can open it: a reader could otherwise lock the recorder out.
    : file_(open(LockPathOf(database).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  if (!file_) {
    throw Error(fmt::format("cannot write {}: {}; give --db a file in a folder that you can write",
                            LockPathOf(database), LastSystemError()));
  }
  if (holder == Holder::kRecorder && TryLock(file_, kRecorderByte)) {
    // On a full disk the pid goes unsaid, and the lock holds all the same.
    const std::string pid = fmt::format("{:<10}\n", getpid());
    [[maybe_unused]] const ssize_t written = pwrite(file_.get(), pid.data(), pid.size(), 0);
  }
  for (int64_t waited_ms = 0;; waited_ms += kRetryMs) {
    if (HeldByAnother(file_, kRecorderByte)) {
      throw RecorderIsRunning(
          fmt::format("{} is being recorded by pid {}: stop that first, or give another --db",
                      database.string(), Trim(ReadWhole(file_).value_or("unknown"))));
    }
    if (TryLock(file_, kWriterByte)) return;
    if (waited_ms >= timeout_ms) {
      throw Error(fmt::format("another headroom command is writing {}: try again when it is done",
                              database.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(kRetryMs));
  }
}

bool WriterLock::HadRecorder(const std::filesystem::path& database) {
  std::error_code absent;
  return std::filesystem::file_size(LockPathOf(database), absent) > 0 && !absent;
}

}  // namespace headroom
