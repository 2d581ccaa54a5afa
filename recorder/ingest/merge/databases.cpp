#include "recorder/ingest/merge/databases.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/merge/merge.h"
#include "recorder/os/partial_file.h"
#include "recorder/store/store.h"
#include "schema/db/file_state.h"
#include "schema/db/snapshot.h"

namespace headroom {
namespace {

// In the order of the overlap rule.
std::vector<std::string> DatabasesToMerge(const ImportRequest& request,
                                          std::span<const std::string> found) {
  std::vector<std::pair<FileRank, std::string>> ranked;
  for (const std::string& file : found) {
    if (file == "-")
      throw UsageError("a database cannot be read from standard input: name its file");
    std::error_code absent;
    const bool is_destination = std::filesystem::equivalent(file, request.database, absent);
    if (is_destination && std::ranges::count(request.inputs, file) == 0) continue;
    if (is_destination) throw UsageError(file + " cannot be merged into itself: give another --db");
    try {
      Connection source = OpenForReading(file, Views::kSkipped);
      if (const FileRank rank = RankOf(source); rank.ticks > 0) ranked.emplace_back(rank, file);
    } catch (const Error& failure) {
      // Its advice is about --db, which is not the file at fault here.
      const std::string_view cause = failure.what();
      throw Error(fmt::format("cannot merge {}: {}; check its name and --from", file,
                              cause.substr(0, cause.rfind(": "))));
    }
  }
  if (ranked.empty()) throw Error("none of these files has a sample: check their names");
  std::ranges::stable_sort(ranked,
                           [](const auto& a, const auto& b) { return a.first.IsAbove(b.first); });
  std::vector<std::string> files;
  files.reserve(ranked.size());
  for (const auto& [rank, file] : ranked) files.push_back(file);
  return files;
}

void MergeFile(const std::string& file, const std::filesystem::path& database, Merge& merge,
               const ImportProgress& progress) {
  {
    Connection source = OpenForReading(file, Views::kSkipped);
    source.Run("BEGIN");
    if (source.Int("SELECT max(id) FROM _tick") <= RolledTick(source) &&
        source.Int("PRAGMA user_version") == CurrentFormat()) {
      merge.Add(source, progress);
      return;
    }
  }
  // Its latest minutes are not in its rollups yet, and it is not ours to change.
  const PartialFile copy(database, ".merging", 0600);
  WriteSnapshot(file, copy.path());
  Store store(copy.path());
  store.RollUpAll();
  store.db().Run("BEGIN");
  merge.Add(store.db(), progress);
}

void MergeFiles(const ImportRequest& request, std::span<const std::string> files, Connection& db,
                ImportResult& result) {
  Merge merge(db, result);
  for (size_t index = 0; index < files.size(); ++index) {
    try {
      MergeFile(files[index], request.database, merge,
                PartOfProgress(request.progress, index, files.size()));
    } catch (const std::out_of_range&) {
      throw Error(
          fmt::format("{0} has rows of a container or node that it lacks: leave it out, "
                      "and see `headroom check --db {0}`",
                      files[index]));
    }
  }
  merge.Finish();
}

}  // namespace

ImportResult ImportDatabases(const ImportRequest& request, std::span<const std::string> found) {
  const std::vector<std::string> files = DatabasesToMerge(request, found);
  ImportResult result;
  WriteImport(request.database, [&](Connection& db) { MergeFiles(request, files, db, result); });
  return result;
}

Connection MergeIntoScratch(std::span<const std::filesystem::path> files,
                            std::vector<std::string>& notes) {
  std::error_code missing;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(missing);
  if (missing) throw Error("there is no folder for temporary files: set TMPDIR to one");
  // No file gets this name, but the copy of a live recording goes beside it.
  const ImportRequest request{.database = folder / fmt::format("headroom-{}", getpid()),
                              .inputs = {files.begin(), files.end()},
                              .progress = [](std::string_view /*activity*/, double /*share*/) {}};
  Connection scratch = OpenScratchDatabase();
  ImportResult result;
  WriteImport(scratch, request.database, [&](Connection& db) {
    MergeFiles(request, DatabasesToMerge(request, request.inputs), db, result);
  });
  std::ranges::copy(result.notes, std::back_inserter(notes));
  return scratch;
}

}  // namespace headroom
