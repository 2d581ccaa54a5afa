#include <fmt/core.h>

#include "recorder/os/log.h"
#include "recorder/os/partial_file.h"
#include "schema/db/open.h"
#include "schema/db/snapshot.h"
#include "schema/model/quantity.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

int RunBackup(const Arguments& arguments) {
  if (arguments.operands.size() != 1 || arguments.operands.front().empty()) {
    throw UsageError("backup needs one name for the copy, as in `headroom backup copy.db`");
  }
  const std::string& copy = arguments.operands.front();
  namespace fs = std::filesystem;
  const fs::path database = DatabaseOf(arguments);
  OpenForReading(database);  // A missing database is reported before anything is written.
  if (fs::exists(fs::symlink_status(copy))) {
    throw Error(fmt::format("{} exists already: name a new file for the copy", copy));
  }
  // The copy is no more widely readable than the original.
  PartialFile partial(
      copy, ".partial",
      static_cast<mode_t>(fs::status(database).permissions() | fs::perms::owner_write));
  WriteSnapshot(database, partial.path());
  partial.Commit();
  Log(fmt::format("wrote {} ({})", copy,
                  FormatBytes(static_cast<double>(SizesOf(copy).file_bytes))));
  return 0;
}

}  // namespace

Command BackupCommand() {
  return {"backup",
          "FILE",
          "Write a consistent copy as one file, also while the recorder runs",
          {{"copy.db", "safe while the recorder runs"}},
          {DatabaseOption()},
          RunBackup};
}

}  // namespace headroom
