#include <fmt/core.h>

#include "recorder/os/log.h"
#include "recorder/os/writer_lock.h"
#include "schema/db/open.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

int RunMigrate(const Arguments& arguments) {
  const std::filesystem::path file = DatabaseOf(arguments);
  const int64_t format = OpenForReading(file).Int("PRAGMA user_version").value_or(0);
  const WriterLock lock(file, WriterLock::Holder::kBrief, 10 * kSecondMs);
  OpenForWriting(file);
  Log(format == CurrentFormat() ? fmt::format("{} already has format {}", file.string(), format)
                                : fmt::format("migrated {} from format {} to {}", file.string(),
                                              format, CurrentFormat()));
  return 0;
}

}  // namespace

Command MigrateCommand() {
  return {"migrate",
          "",
          "Bring an older release's file to this release's format, and delete nothing",
          {{"--db past.db", "so that an older sqlite3 can read it"}},
          {DatabaseOption()},
          RunMigrate};
}

}  // namespace headroom
