#include "schema/db/sqlite_version.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstring>

#include "schema/model/error.h"

namespace headroom {

void RequireRecentSqlite() {
  if (strverscmp(sqlite3_libversion(), HEADROOM_OLDEST_SQLITE) >= 0) return;
  throw Error(fmt::format(
      "this program needs SQLite {} or later, and has loaded {}: upgrade that library, or use "
      "headroom's portable archive, which carries its own",
      HEADROOM_OLDEST_SQLITE, sqlite3_libversion()));
}

}  // namespace headroom
