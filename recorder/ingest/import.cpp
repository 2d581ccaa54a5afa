#include "recorder/ingest/import.h"

#include <algorithm>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/merge/databases.h"
#include "recorder/ingest/prometheus/import.h"
#include "recorder/ingest/table/gwa.h"
#include "recorder/ingest/table/source.h"

namespace headroom {
namespace {

using Files = std::span<const std::string>;

ImportResult ImportTables(const ImportRequest& request, Files files, const ForeignLayout* layout) {
  if (layout != nullptr && request.options.name.empty() && std::ranges::count(files, "-") > 0) {
    throw UsageError("a machine is named by its file, and standard input is none: give --name");
  }
  Staging staging(ScratchFolderOf(request.database));
  for (size_t index = 0; index < files.size(); ++index) {
    StageTable(OpenInput(files[index], staging.scratch_folder()), layout, request.options,
               PartOfProgress(request.progress, index, files.size()), staging);
  }
  if (staging.rows().size() == 0) throw Error("the input has a header but no rows: check it");
  return WriteStaged(request.database, staging, request.progress);
}

}  // namespace

std::span<const ImportFormat> ImportFormats() {
  static const std::vector<std::string> table_endings{".csv", ".tsv", ".jsonl"};
  static const std::vector<std::string> table_flags{
      "column", "name", "node-name", "interval", "date-order", "decimal", "zone"};
  static const std::vector<ImportFormat> formats{
      {"csv", table_endings, table_flags,
       [](const ImportRequest& request, Files files) {
         return ImportTables(request, files, nullptr);
       }},
      {"gwa", table_endings, table_flags,
       [](const ImportRequest& request, Files files) {
         return ImportTables(request, files, &GwaLayout());
       }},
      PrometheusFormat(),
      {"headroom", {".db", ".sqlite", ".sqlite3"}, {}, ImportDatabases}};
  return formats;
}

ImportResult Import(const ImportFormat& format, const ImportRequest& request) {
  RequireImportable(request.database);
  return format.load(request, ExpandFolders(request.inputs, format.endings));
}

}  // namespace headroom
