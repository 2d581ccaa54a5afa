#include "tools/reports/liveness.h"

#include <nlohmann/json.hpp>

#include "queries/read/present.h"
#include "tools/reports/answer.h"

namespace headroom {

Liveness RenderLiveness(Fleet& fleet, int64_t now_ms) {
  const std::vector<std::string> notes = AllNotes(fleet);
  bool healthy = notes.empty();
  Json files = Json::array();
  for (size_t index = 0; index < fleet.size(); ++index) {
    const FileReader& file = fleet.file(index);
    const Freshness freshness = FreshnessOf(file, now_ms);
    healthy = healthy && !freshness.stale;
    files.push_back({{"file", file.file().filename().string()},
                     {"last_sample", TimeJson(freshness.sampled_ms)},
                     {"age_s", NumberJson(ToSeconds(now_ms - freshness.sampled_ms))},
                     {"stale_after_s", NumberJson(ToSeconds(freshness.stale_after_ms))},
                     {"stale", freshness.stale}});
  }
  const Json document{{"healthy", healthy}, {"files", files}, {"notes", notes}};
  return {healthy, DumpJson(document, 2) + "\n"};
}

}  // namespace headroom
