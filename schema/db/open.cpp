#include "schema/db/open.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <system_error>
#include <vector>

#include "schema/db/embedded_sql.h"
#include "schema/db/metric_columns.h"
#include "schema/db/older_format.h"
#include "schema/db/row_batch.h"
#include "schema/db/views.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kApplicationId = 0x4844524d;  // "HDRM"

std::vector<std::string_view> Migrations() {
  std::vector<std::string_view> scripts;
  for (const SqlFile& file : EmbeddedSql()) {
    if (file.path.starts_with("schema/migrations/")) scripts.push_back(file.text);
  }
  return scripts;
}

std::string UriOf(const fs::path& file, std::string_view parameters = "") {
  std::string path = ReplaceAll(fs::absolute(file).string(), "%", "%25");
  path = ReplaceAll(ReplaceAll(path, "?", "%3f"), "#", "%23");
  return fmt::format("file://{}?{}", path, parameters);
}

int64_t SizeOrZero(const fs::path& file) {
  std::error_code absent;
  const uintmax_t bytes = fs::file_size(file, absent);
  return absent ? 0 : static_cast<int64_t>(bytes);
}

int64_t RequireKnownFormat(Connection& connection, const fs::path& file) {
  const int64_t format = connection.Int("PRAGMA user_version").value_or(0);
  if (format > CurrentFormat()) {
    throw Error(fmt::format("{} has format {} and this headroom knows up to {}: upgrade headroom",
                            file.string(), format, CurrentFormat()));
  }
  return format;
}

void Migrate(Connection& connection, const fs::path& file) {
  const int64_t format = RequireKnownFormat(connection, file);
  if (format == CurrentFormat() && ViewsAreCurrent(connection) && HasAllMetricColumns(connection))
    return;
  // This has no effect once a table exists, or in WAL mode.
  if (format == 0) connection.RunScript("PRAGMA auto_vacuum = INCREMENTAL");
  // A backup is not in WAL mode. A kill would leave it half changed, beside a journal that only a
  // writer can roll back.
  if (format > 0) connection.RunScript("PRAGMA journal_mode = WAL");
  connection.RunScript("PRAGMA synchronous = FULL");
  Transaction transaction(connection);
  DropViews(connection);
  const std::vector<std::string_view> scripts = Migrations();
  for (auto script = scripts.begin() + format; script != scripts.end(); ++script) {
    connection.RunScript(std::string(*script));
  }
  AddMissingMetricColumns(connection);
  CreateViews(connection);
  connection.RunScript(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                   kApplicationId, CurrentFormat()));
  transaction.Commit();
}

[[noreturn]] void RejectEmpty(const fs::path& file) {
  throw Error(fmt::format("{0} {1}: start with `headroom record --db {0}`, or give another --db",
                          file.string(), fs::exists(file) ? "is empty" : "does not exist"));
}

// An empty database of today's format, in memory.
Connection& CurrentTables() {
  thread_local Connection tables = [] {
    Connection db(":memory:", SQLITE_OPEN_READWRITE);
    for (const std::string_view script : Migrations()) db.RunScript(std::string(script));
    AddMissingMetricColumns(db);
    return db;
  }();
  return tables;
}

// Parsing the views takes three quarters of the time to open a file. With writable_schema on,
// SQLite passes over a definition that fails to parse, and only views have expressions this deep.
void LoadSchemaWithoutViews(Connection& connection) {
  constexpr int kDeepestTableExpression = 3;
  sqlite3* handle = connection.handle();
  sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  const int usual_depth = sqlite3_limit(handle, SQLITE_LIMIT_EXPR_DEPTH, kDeepestTableExpression);
  connection.RunScript("SELECT 1 FROM sqlite_schema LIMIT 0");
  sqlite3_limit(handle, SQLITE_LIMIT_EXPR_DEPTH, usual_depth);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 0, nullptr);
}

Connection OpenReadOnly(const fs::path& file, std::string_view parameters, Views views) {
  Connection connection(UriOf(file, parameters), SQLITE_OPEN_READONLY);
  const int64_t format = RequireKnownFormat(connection, file);
  if (format == 0) RejectEmpty(file);
  if (views == Views::kSkipped) LoadSchemaWithoutViews(connection);
  if (format < CurrentFormat() || !HasAllMetricColumns(connection)) {
    PresentAsCurrent(connection, CurrentTables());
  }
  return connection;
}

}  // namespace

int64_t CurrentFormat() { return std::ssize(Migrations()); }

void RefuseForeignFile(const fs::path& file) {
  if (access(file.c_str(), R_OK) != 0) {
    if (errno == ENOENT) return;
    throw Error(fmt::format("cannot read {}: {}; check its permissions or give another --db",
                            file.string(), std::generic_category().message(errno)));
  }
  if (!fs::is_regular_file(file)) {
    throw Error(fmt::format("{} is not a regular file: give --db a file's name", file.string()));
  }
  if (SizeOrZero(file) == 0) return;
  try {
    // The mark is written before the file enters WAL mode, so the main file alone has it. Without
    // writable_schema, a checkpoint that is half done would look like damage.
    Connection header(UriOf(file, "immutable=1"), SQLITE_OPEN_READONLY);
    sqlite3_db_config(header.handle(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    // One page holds no table. That is what a crash early in the file's creation leaves.
    const int64_t application_id = header.Int("PRAGMA application_id").value_or(0);
    const bool blank = application_id == 0 && header.Int("PRAGMA page_count") == 1 &&
                       header.Int("PRAGMA user_version") == 0 && SizesOf(file).wal_bytes == 0;
    if (application_id != kApplicationId && !blank) {
      throw Error(
          fmt::format("{} is another program's database: give another --db", file.string()));
    }
    RequireKnownFormat(header, file);
  } catch (const StorageError& failure) {
    if (failure.cause() != StorageError::Cause::kCorrupt) throw;
    throw NotADatabase(fmt::format("{} is not a headroom database ({}): give another --db",
                                   file.string(), failure.what()));
  }
}

Connection OpenForReading(const fs::path& file, Views views) {
  RefuseForeignFile(file);
  if (SizeOrZero(file) == 0) RejectEmpty(file);
  try {
    return OpenReadOnly(file, "", views);
  } catch (const StorageError& failure) {
    std::error_code unknown;
    const bool is_disk_full =
        fs::space(file, unknown).available == 0 && SizesOf(file).wal_bytes == 0;
    if (failure.cause() != StorageError::Cause::kReadOnly && !is_disk_full) throw;
    // WAL mode needs side files, for which there may be no right or no room. With no WAL, the file
    // is complete.
    if (SizesOf(file).wal_bytes == 0) return OpenReadOnly(file, "immutable=1", views);
    throw Error(fmt::format("cannot read {0}-wal or {0}-shm: they need the same access as {0}",
                            file.string()));
  }
}

Connection OpenForWriting(const fs::path& file) {
  RefuseForeignFile(file);
  Connection connection(UriOf(file), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  // Side files that stay let a reader who cannot write the folder open the file later.
  int persist = 1;
  sqlite3_file_control(connection.handle(), "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
  if (sqlite3_db_readonly(connection.handle(), "main") == 1) {
    throw Error(
        fmt::format("cannot write {}: check its permissions or give another --db", file.string()));
  }
  Migrate(connection, file);
  // Debian turns secure_delete on, which would rewrite every page that retention frees.
  connection.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
      "PRAGMA temp_store = MEMORY");
  RowBatch::Install(connection);
  return connection;
}

Connection OpenScratchDatabase() {
  Connection connection("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  Migrate(connection, "");
  connection.RunScript("PRAGMA secure_delete = OFF");
  RowBatch::Install(connection);
  return connection;
}

FileSizes SizesOf(const fs::path& file) {
  std::error_code ignored;
  // SQLite puts the WAL beside the file that a link leads to.
  return {SizeOrZero(file), SizeOrZero(fs::weakly_canonical(file, ignored).string() + "-wal")};
}

}  // namespace headroom
