#include "recorder/ingest/import.h"

#include <algorithm>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/docker_stats/source.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/merge/databases.h"
#include "recorder/ingest/prometheus/import.h"
#include "recorder/ingest/sacct/source.h"
#include "recorder/ingest/table/gwa.h"
#include "recorder/ingest/table/source.h"

namespace headroom {
namespace {

using Files = std::span<const std::string>;

template <typename Read>
void ReadEachInput(const ImportRequest& request, Files files, const Read& read) {
  for (size_t index = 0; index < files.size(); ++index) {
    read(OpenInput(files[index], ScratchFolderOf(request.database)),
         PartOfProgress(request.progress, index, files.size()));
  }
}

ImportResult ImportTables(const ImportRequest& request, Files files, const ForeignLayout* layout) {
  if (layout != nullptr && request.options.name.empty() && std::ranges::count(files, "-") > 0) {
    throw UsageError("a machine is named by its file, and standard input is none: give --name");
  }
  Staging staging(ScratchFolderOf(request.database));
  ReadEachInput(request, files, [&](const InputFile& file, const ImportProgress& progress) {
    StageTable(file, layout, request.options, progress, staging);
  });
  if (staging.rows().size() == 0) throw Error("the input has a header but no rows: check it");
  return WriteStaged(request.database, staging, request.progress);
}

ImportResult ImportDockerStats(const ImportRequest& request, Files files) {
  Staging staging(ScratchFolderOf(request.database));
  DockerStatsSource source(request.options, staging);
  ReadEachInput(request, files, std::bind_front(&DockerStatsSource::Read, &source));
  source.Finish(ReadHeldDockerRuns(request.database));
  return WriteStaged(request.database, staging, request.progress);
}

ImportResult ImportSacct(const ImportRequest& request, Files files) {
  Staging staging(ScratchFolderOf(request.database));
  SacctSource source(request.options, staging);
  ReadEachInput(request, files, std::bind_front(&SacctSource::Read, &source));
  source.Finish();
  return WriteStaged(request.database, staging, request.progress);
}

}  // namespace

std::span<const ImportFormat> ImportFormats() {
  static const std::vector<std::string> table_endings{".csv", ".tsv", ".jsonl"};
  static const std::vector<std::string> table_flags{
      "column", "name", "node-name", "interval", "date-order", "decimal", "sizes", "zone"};
  static const std::vector<ImportFormat> formats{
      {"csv", table_endings, table_flags,
       [](const ImportRequest& request, Files files) {
         return ImportTables(request, files, nullptr);
       }},
      {"gwa", table_endings, table_flags,
       [](const ImportRequest& request, Files files) {
         return ImportTables(request, files, &GwaLayout());
       }},
      {"docker-stats",
       {".log", ".txt", ".csv", ".tsv", ".json", ".jsonl"},
       {"name", "node-name", "node-memory", "interval", "date-order", "zone"},
       ImportDockerStats},
      {"sacct", {".txt", ".psv", ".csv"}, {"node-name", "date-order", "zone"}, ImportSacct},
      PrometheusFormat(),
      {"headroom", {".db", ".sqlite", ".sqlite3"}, {}, ImportDatabases}};
  return formats;
}

ImportResult Import(const ImportFormat& format, const ImportRequest& request) {
  RequireImportable(request.database);
  return format.load(request, ExpandFolders(request.inputs, format.endings));
}

}  // namespace headroom
