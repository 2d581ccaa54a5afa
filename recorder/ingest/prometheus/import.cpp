#include "recorder/ingest/prometheus/import.h"

#include <algorithm>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/prometheus/source.h"

namespace headroom {
namespace {

ImportResult ImportPrometheus(const ImportRequest& request, std::span<const std::string> files) {
  Staging staging(ScratchFolderOf(request.database));
  {
    PrometheusSource source(staging);
    const PrometheusVisitor add = std::bind_front(&PrometheusSource::Add, &source);
    for (size_t index = 0; index < files.size(); ++index) {
      const ImportProgress part = PartOfProgress(request.progress, index, files.size());
      if (IsServerUrl(files[index])) {
        FetchFromPrometheus(files[index], request.fetch, staging.scratch_folder(), add, part);
      } else {
        ReadPrometheusReplies(OpenInput(files[index], staging.scratch_folder()), add, part);
      }
    }
    source.Stage(request.options,
                 std::ranges::all_of(files, IsServerUrl) ? request.fetch.window.from_ms : -1,
                 request.progress);
  }
  return WriteStaged(request.database, staging, request.progress);
}

}  // namespace

ImportFormat PrometheusFormat() {
  return {"prometheus", {".json"}, {"node-name", "since", "until", "step"}, ImportPrometheus};
}

}  // namespace headroom
