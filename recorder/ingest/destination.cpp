#include "recorder/ingest/destination.h"

#include <fmt/core.h>

#include "recorder/ingest/scratch_file.h"
#include "recorder/os/partial_file.h"
#include "recorder/os/writer_lock.h"
#include "schema/db/file_state.h"
#include "schema/db/open.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

void RefuseRecorded(Connection& db, const std::filesystem::path& file) {
  if (IsImported(db) || !NewestMs(db)) return;
  throw Error(fmt::format("{} holds a recording, so it cannot be imported into: give another --db",
                          file.string()));
}

}  // namespace

void WriteImport(Connection& db, const std::filesystem::path& file,
                 const std::function<void(Connection&)>& write) {
  Transaction transaction(db);
  RefuseRecorded(db, file);
  write(db);
  db.Run(
      "UPDATE _file_state SET kind = 'imported', rolled_tick = newest FROM"
      " (SELECT max(id) AS newest FROM _tick) WHERE rolled_tick != newest");
  transaction.Commit();
}

std::filesystem::path ScratchFolderOf(const std::filesystem::path& database) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(database)).parent_path();
}

void RequireImportable(const std::filesystem::path& database) {
  RefuseForeignFile(database);
  const std::filesystem::path folder = ScratchFolderOf(database);
  if (access(folder.c_str(), W_OK) != 0) RejectUnwritableFolder(folder);
  if (SizesOf(database).file_bytes == 0) return;
  Connection db = OpenForReading(database);
  RefuseRecorded(db, database);
}

void WriteImport(const std::filesystem::path& database,
                 const std::function<void(Connection&)>& write) {
  RefuseForeignFile(database);
  const WriterLock lock(database, WriterLock::Holder::kBrief, 10 * kSecondMs);
  if (std::filesystem::exists(std::filesystem::symlink_status(database))) {
    Connection db = OpenForWriting(database);
    WriteImport(db, database, write);
    db.Int("PRAGMA wal_checkpoint(TRUNCATE)");
    return;
  }
  {
    // Nobody sees this file before it is whole, so it needs no journal and is written only once.
    PartialFile draft(database, ".importing");
    {
      Connection db = OpenForWriting(draft.path());
      db.RunScript("PRAGMA journal_mode = MEMORY");
      WriteImport(db, database, write);
      db.RunScript("PRAGMA journal_mode = WAL");
    }
    // A WAL left by an earlier file of this name would be taken for this one's.
    std::error_code absent;
    for (const char* ending : {"-wal", "-shm", "-journal"}) {
      std::filesystem::remove(database.string() + ending, absent);
    }
    draft.Commit();
  }
  // Leaves the side files that a reader without write access needs.
  OpenForWriting(database);
}

}  // namespace headroom
