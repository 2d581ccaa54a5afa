#include "tools/reports/liveness.h"

#include <nlohmann/json.hpp>

#include "queries/freshness.h"
#include "tools/reports/answer.h"

namespace headroom {

Liveness RenderLiveness(Fleet& fleet, int64_t now_ms) {
  bool healthy = fleet.notes.empty();
  Json files = Json::array();
  for (Recording& recording : fleet.recordings) {
    const Freshness freshness = FreshnessOf(recording, now_ms);
    healthy = healthy && !freshness.stale;
    files.push_back({{"file", recording.file.filename().string()},
                     {"last_sample", TimeJson(freshness.sampled_ms)},
                     {"age_s", NumberJson(ToSeconds(now_ms - freshness.sampled_ms))},
                     {"stale_after_s", NumberJson(ToSeconds(freshness.stale_after_ms))},
                     {"stale", freshness.stale}});
  }
  const Json document{{"healthy", healthy}, {"files", files}, {"notes", fleet.notes}};
  return {healthy, DumpJson(document, 2) + "\n"};
}

}  // namespace headroom
