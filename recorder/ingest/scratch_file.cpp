#include "recorder/ingest/scratch_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "recorder/os/log.h"
#include "schema/model/error.h"

namespace headroom {

Descriptor OpenScratchFile(const std::filesystem::path& folder) {
  std::string name = folder / ".headroom-import-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) RejectUnwritableFolder(folder);
  unlink(name.c_str());
  return file;
}

void AppendToScratch(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0) {
      throw Error(fmt::format("cannot write scratch data beside the database: {}; make room there",
                              LastSystemError()));
    }
    bytes.remove_prefix(written);
  }
}

size_t ReadAt(const Descriptor& file, int64_t offset, std::span<char> buffer) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t got = pread(file.get(), buffer.data() + filled, buffer.size() - filled,
                              offset + static_cast<int64_t>(filled));
    if (got < 0) throw Error(fmt::format("cannot read: {}; check the disk", LastSystemError()));
    if (got == 0) break;
    filled += got;
  }
  return filled;
}

Descriptor LockScratchFolder(const std::filesystem::path& folder, const std::string& if_locked,
                             std::string_view cure) {
  mkdir(folder.c_str(), 0700);
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) {
    throw Error(fmt::format("cannot make {}: {}{}{}", folder.string(), LastSystemError(),
                            cure.empty() ? "" : "; ", cure));
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) throw Error(if_locked);
  return lock;
}

void RejectUnwritableFolder(const std::filesystem::path& folder) {
  throw Error(fmt::format("cannot write in {}: {}; give --db a file in a folder that you can write",
                          folder.string(), LastSystemError()));
}

}  // namespace headroom
