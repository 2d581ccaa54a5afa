#include "recorder/ingest/import.h"

#include "recorder/ingest/destination.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/table_source.h"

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

}  // namespace headroom
