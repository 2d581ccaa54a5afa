#include "recorder/store/event_log.h"

#include <nlohmann/json.hpp>

#include "schema/model/json.h"

namespace headroom {
namespace {

Json ProcessJson(const OomProcess& process) {
  return ToJson(
      std::vector<Field>{{"name", process.name},
                         {"pid", static_cast<double>(process.pid)},
                         {"rss_bytes", ToScalar(std::optional<double>(process.rss_bytes))}});
}

}  // namespace

void InsertEvent(Connection& db, const TickRow& tick, std::optional<int64_t> container,
                 std::string_view kind, const std::vector<Field>& detail) {
  InsertEvent(db, tick, container, {.kind = std::string(kind), .detail = detail});
}

void InsertEvent(Connection& db, const TickRow& tick, std::optional<int64_t> container,
                 const Event& event) {
  Json detail = ToJson(event.detail);
  if (event.victim) detail["victim"] = ProcessJson(*event.victim);
  for (const OomProcess& task : event.tasks) detail["tasks"].push_back(ProcessJson(task));
  db.Run("INSERT INTO _event (unix_ms, node, container, kind, detail) VALUES (?, ?, ?, ?, ?)",
         tick.unix_ms, tick.node, container, event.kind, DumpJson(detail));
}

}  // namespace headroom
