#include "tests/support/older_format.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <filesystem>

#include "schema/db/connection.h"
#include "schema/db/embedded_sql.h"

namespace headroom {

void CopyKeptFile(int64_t format, const std::string& file) {
  std::filesystem::copy_file(fmt::format("{}format-{}.db", kKeptFormatsFolder, format), file);
}

void RewriteAsFormat1(const std::string& file) {
  {
    Connection old(file + ".old", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    old.Run("ATTACH ? AS today", file);
    old.RunScript("BEGIN");
    old.RunScript(std::string(
        std::ranges::find(EmbeddedSql(), "schema/migrations/0001_initial.sql", &SqlFile::path)
            ->text));
    old.RunScript(
        old.Text("SELECT group_concat(format('DELETE FROM main.%s; INSERT INTO main.%s SELECT %s "
                 "FROM today.%s',"
                 " t.name, t.name, (SELECT group_concat(name) FROM pragma_table_info(t.name, "
                 "'main')), t.name), ';')"
                 " FROM main.sqlite_schema t WHERE type = 'table'"));
    old.RunScript(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = 1; COMMIT",
                              old.Int("PRAGMA today.application_id").value_or(0)));
  }
  for (const char* ending : {"-wal", "-shm"}) std::filesystem::remove(file + ending);
  std::filesystem::rename(file + ".old", file);
}

}  // namespace headroom
