#include "recorder/ingest/import.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/merge.h"
#include "recorder/ingest/prometheus_source.h"
#include "recorder/ingest/table_source.h"
#include "recorder/store/store.h"
#include "schema/db/file_state.h"
#include "schema/db/snapshot.h"

namespace headroom {
namespace {

// Shows the progress within one input as that of all.
ImportProgress PartOfProgress(const ImportProgress& progress, size_t index, size_t count) {
  return [=](std::string_view activity, double share) {
    progress(activity, (static_cast<double>(index) + share) / static_cast<double>(count));
  };
}

ImportResult WriteStaged(const std::filesystem::path& database, Staging& staging,
                         const ImportProgress& progress) {
  ImportResult result;
  WriteImport(database, [&](Connection& db) { result = LoadStaged(db, staging, progress); });
  return result;
}

// Oldest first, so that a node's files follow on from each other.
std::vector<std::string> DatabasesToMerge(const std::filesystem::path& database,
                                          std::span<const std::string> inputs) {
  std::vector<std::pair<int64_t, std::string>> by_newest;
  for (const std::string& file :
       ExpandFolders(inputs, std::vector<std::string>{".db", ".sqlite", ".sqlite3"})) {
    std::error_code absent;
    const bool is_destination = std::filesystem::equivalent(file, database, absent);
    if (is_destination && std::ranges::count(inputs, file) == 0) continue;
    if (is_destination) throw UsageError(file + " cannot be merged into itself: give another --db");
    try {
      Connection source = OpenForReading(file);
      if (const std::optional<int64_t> newest_ms = NewestMs(source)) {
        by_newest.emplace_back(*newest_ms, file);
      }
    } catch (const Error& failure) {
      // Its advice is about --db, which is not the file at fault here.
      const std::string_view cause = failure.what();
      throw Error(fmt::format("cannot merge {}: {}; check its name and --from", file,
                              cause.substr(0, cause.rfind(": "))));
    }
  }
  if (by_newest.empty()) throw Error("none of these files has a sample: check their names");
  std::ranges::sort(by_newest);
  std::vector<std::string> files;
  files.reserve(by_newest.size());
  for (const auto& [newest_ms, file] : by_newest) files.push_back(file);
  return files;
}

void MergeFile(const std::string& file, const std::filesystem::path& database, Connection& db,
               const ImportProgress& progress, ImportResult& result) {
  {
    Connection source = OpenForReading(file);
    source.Run("BEGIN");
    if (source.Int("SELECT max(id) FROM _tick") <= RolledTick(source) &&
        source.Int("PRAGMA user_version") == CurrentFormat()) {
      MergeDatabase(source, db, progress, result);
      return;
    }
  }
  // Its latest minutes are not in its rollups yet, and it is not ours to change.
  const ScratchDatabase copy(database.string() + ".merging");
  WriteSnapshot(file, copy.file());
  Store store(copy.file());
  store.RollUpAll();
  store.db().Run("BEGIN");
  MergeDatabase(store.db(), db, progress, result);
}

}  // namespace

ImportResult ImportTables(const std::filesystem::path& database,
                          std::span<const std::string> inputs, TableFormat format,
                          const ImportOptions& options, const ImportProgress& progress) {
  RequireImportable(database);
  const std::vector<std::string> files =
      ExpandFolders(inputs, std::vector<std::string>{".csv", ".tsv", ".jsonl"});
  Staging staging(ScratchFolderOf(database));
  for (size_t index = 0; index < files.size(); ++index) {
    StageTable(OpenInput(files[index], staging.scratch_folder()), format, options,
               PartOfProgress(progress, index, files.size()), staging);
  }
  if (staging.rows().size() == 0) throw Error("the input has a header but no rows: check it");
  return WriteStaged(database, staging, progress);
}

ImportResult ImportPrometheus(const std::filesystem::path& database,
                              std::span<const std::string> inputs, const PrometheusRange& range,
                              const ImportOptions& options, const ImportProgress& progress) {
  RequireImportable(database);
  const std::vector<std::string> files = ExpandFolders(inputs, std::vector<std::string>{".json"});
  Staging staging(ScratchFolderOf(database));
  {
    PrometheusSource source(staging);
    const PrometheusVisitor add = std::bind_front(&PrometheusSource::Add, &source);
    for (size_t index = 0; index < files.size(); ++index) {
      const ImportProgress part = PartOfProgress(progress, index, files.size());
      if (IsServerUrl(files[index])) {
        FetchFromPrometheus(files[index], range, staging.scratch_folder(), add, part);
      } else {
        ReadPrometheusReplies(OpenInput(files[index], staging.scratch_folder()), add, part);
      }
    }
    source.Stage(options, std::ranges::all_of(files, IsServerUrl) ? range.window.from_ms : -1,
                 progress);
  }
  return WriteStaged(database, staging, progress);
}

ImportResult ImportDatabases(const std::filesystem::path& database,
                             std::span<const std::string> inputs, const ImportProgress& progress) {
  RequireImportable(database);
  const std::vector<std::string> files = DatabasesToMerge(database, inputs);
  ImportResult result;
  WriteImport(database, [&](Connection& db) {
    for (size_t index = 0; index < files.size(); ++index) {
      try {
        MergeFile(files[index], database, db, PartOfProgress(progress, index, files.size()),
                  result);
      } catch (const std::out_of_range&) {
        throw Error(
            fmt::format("{0} has rows of a container or node that it lacks: leave it out, "
                        "and see `headroom check --db {0}`",
                        files[index]));
      }
    }
  });
  return result;
}

}  // namespace headroom
