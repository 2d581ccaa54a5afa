#include "schema/db/snapshot.h"

#include <fmt/core.h>

#include "schema/db/older_format.h"
#include "schema/db/open.h"

namespace headroom {

void WriteSnapshot(const std::filesystem::path& database, const std::filesystem::path& copy) {
  Connection db = OpenForReading(database);
  // VACUUM would take the views of an older format for the tables of the same names.
  PresentAsStored(db);
  try {
    db.Run("VACUUM INTO ?", std::filesystem::absolute(copy).string());
  } catch (const StorageError& failure) {
    throw Error(fmt::format("cannot write {}: {}", copy.string(), failure.what()));
  }
}

}  // namespace headroom
