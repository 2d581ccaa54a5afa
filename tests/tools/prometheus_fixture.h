#pragma once

#include <fmt/core.h>

#include <utility>

#include "schema/model/text.h"
#include "tests/tools/import_fixture.h"

namespace headroom {

inline constexpr int64_t kFirstPointS = 1700000040;

// Its points are a minute apart.
inline std::string SeriesJson(const std::string& metric, Json labels,
                              const std::vector<double>& values, int64_t first_s = kFirstPointS) {
  labels["__name__"] = metric;
  Json points = Json::array();
  for (const double value : values) {
    points.push_back({std::exchange(first_s, first_s + 60), fmt::format("{}", value)});
  }
  return Json{{"metric", labels}, {"values", points}}.dump();
}

inline std::string ReplyJson(const std::vector<std::string>& series) {
  return R"({"status":"success","data":{"resultType":"matrix","result":[)" + Join(series, ",") +
         "]}}";
}

inline Json InPod(const std::string& container, const Json& more = Json::object()) {
  Json labels{{"namespace", "shop"},
              {"pod", "web-7fb679674b-hpcn5"},
              {"container", container},
              {"id", "/pod/" + container},
              {"node", "n1"}};
  labels.update(more);
  return labels;
}

class ImportFromPrometheus : public ImportFixture {
 protected:
  static constexpr const char* kCpu = "container_cpu_usage_seconds_total";
  static constexpr const char* kMemory = "container_memory_working_set_bytes";

  // Into a.db. Returns what it said.
  std::string ImportSaved(const std::vector<std::string>& series) {
    return Import("a.db", {Saved(ReplyJson(series)), "--from", "prometheus"});
  }
};

}  // namespace headroom
