#include "recorder/os/partial_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <fstream>
#include <vector>

#include "recorder/os/log.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};
constexpr std::array kEndingsOfADatabase{"-journal", "-wal", "-shm", ""};

// The files to remove at a signal, those of the latest PartialFile last.
std::vector<std::string> litter;

void RemoveLitterAndDie(int signal) {
  for (const std::string& file : litter) unlink(file.c_str());
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

// The handler must not meet the list while it changes.
template <typename Change>
void ChangeLitter(const Change& change) {
  sigset_t stops{};
  sigset_t before{};
  for (const int signal : kStopSignals) sigaddset(&stops, signal);
  pthread_sigmask(SIG_BLOCK, &stops, &before);
  change();
  for (const int signal : kStopSignals) {
    // A signal that is ignored, as under nohup, stays so.
    const auto previous = std::signal(signal, RemoveLitterAndDie);
    if (previous != SIG_DFL) static_cast<void>(std::signal(signal, previous));
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void RemoveWithJournals(const fs::path& file) {
  for (const char* ending : kEndingsOfADatabase) unlink((file.string() + ending).c_str());
}

[[noreturn]] void RejectUnwritable(const fs::path& file) {
  throw Error(fmt::format("cannot write {}: {}", file.string(), LastSystemError()));
}

}  // namespace

PartialFile::PartialFile(const fs::path& target, std::string_view ending, mode_t mode)
    : target_(target), path_(target.string().append(ending)) {
  const Descriptor earlier(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (earlier && flock(earlier.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Error(fmt::format("another headroom is writing {}: wait for it", target.string()));
  }
  RemoveWithJournals(path_);
  ChangeLitter([&] {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file_) return;
    flock(file_.get(), LOCK_EX | LOCK_NB);
    for (const char* each : kEndingsOfADatabase) litter.push_back(path_.string() + each);
  });
  if (file_) return;
  const std::string cause = LastSystemError();
  throw Error(fmt::format(
      "cannot write {}: {}; it is first written beside its place, so check the folder {}",
      target.string(), cause, fs::absolute(target).parent_path().string()));
}

PartialFile::~PartialFile() {
  ChangeLitter([&] {
    RemoveWithJournals(path_);
    litter.resize(litter.size() - kEndingsOfADatabase.size());
  });
}

void PartialFile::Commit() {
  if (fsync(file_.get()) != 0 || rename(path_.c_str(), target_.c_str()) != 0)
    RejectUnwritable(target_);
}

void ReplaceFile(const fs::path& file, std::string_view text) {
  const auto write_to = [&](const fs::path& path) {
    std::ofstream out(path, std::ios::binary);
    out << text;
    out.close();
    if (!out) RejectUnwritable(file);
  };
  struct stat old{};
  const bool exists = stat(file.c_str(), &old) == 0;
  const std::string name = file.string();
  const bool is_open_already =
      name.starts_with("/dev/std") || name.starts_with("/dev/fd/") || name.starts_with("/proc/");
  if (is_open_already || (exists && !S_ISREG(old.st_mode))) {
    write_to(file);
    return;
  }
  if (exists && access(file.c_str(), W_OK) != 0) RejectUnwritable(file);
  // Through a link, the file that it leads to is replaced or made.
  const fs::path target = fs::is_symlink(file) ? file.parent_path() / fs::read_symlink(file) : file;
  PartialFile partial(exists ? fs::canonical(file) : target, ".partial", exists ? 0600 : 0666);
  write_to(partial.path());
  if (exists) {
    std::ignore = chown(partial.path().c_str(), old.st_uid, old.st_gid);
    chmod(partial.path().c_str(), old.st_mode & 0777);
  }
  partial.Commit();
}

}  // namespace headroom
