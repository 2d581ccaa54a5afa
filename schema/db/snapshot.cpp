#include "schema/db/snapshot.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "schema/db/open.h"

namespace headroom {

void WriteSnapshot(const std::filesystem::path& database, const std::filesystem::path& copy) {
  namespace fs = std::filesystem;
  Connection db = OpenForReading(database);
  if (fs::exists(fs::symlink_status(copy))) {
    throw Error(fmt::format("{} exists already: name a new file for the copy", copy.string()));
  }
  const std::string partial = fmt::format("{}.partial-{}", fs::absolute(copy).string(), getpid());
  // The copy is no more widely readable than the original.
  const auto mode =
      static_cast<mode_t>(fs::status(database).permissions() | fs::perms::owner_write);
  const int file = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  std::string failure;
  try {
    if (file < 0) throw std::system_error(errno, std::generic_category());
    db.Run("VACUUM INTO ?", partial);
    // SQLite does not sync this file by itself.
    if (fsync(file) != 0) throw std::system_error(errno, std::generic_category());
    fs::rename(partial, copy);
  } catch (const std::runtime_error& cause) {
    failure = cause.what();
    if (file >= 0) unlink(partial.c_str());
  }
  if (file >= 0) close(file);
  if (!failure.empty()) throw Error(fmt::format("cannot write {}: {}", copy.string(), failure));
}

}  // namespace headroom
