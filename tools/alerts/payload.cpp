#include "tools/alerts/payload.h"

#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>
#include <string>

#include "schema/model/text.h"
#include "schema/model/time.h"
#include "tools/metrics/series.h"

namespace headroom {

Json AlertmanagerPayload(const Json& message, int64_t expires_ms) {
  Json labels{{"alertname", message.at("kind")}};
  for (const char* key : {"severity", "node", "name", "workload", "container_id"}) {
    if (message.at(key).is_string()) labels[key] = message.at(key);
  }
  // These go on from run to run.
  if (labels["alertname"] == "oom_kill" || labels["alertname"] == "crash_loop")
    labels.erase("container_id");
  for (const auto& [key, value] : message.at("labels").items()) {
    const std::string name = LabelName(key);
    if (!name.empty() && std::isalpha(name.front()) != 0 && !labels.contains(name))
      labels[name] = value;
  }
  return Json::array(
      {{{"labels", labels},
        {"annotations", {{"summary", message.at("text")}}},
        {"startsAt", message.at("from")},
        {"endsAt", message.at("to").is_null() ? Json(FormatUtc(expires_ms)) : message.at("to")}}});
}

Json WebhookPayload(Json message) {
  std::string text = Printable(message.at("text").get<std::string>());
  // A container called <!channel> or @all must not ring everybody's bell. U+200B has no width.
  for (const auto& [sign, plain] : {std::pair("&", "&amp;"), std::pair("<", "&lt;"),
                                    std::pair(">", "&gt;"), std::pair("@", "@\u200b")}) {
    text = ReplaceAll(text, sign, plain);
  }
  message["text"] = fmt::format("[{}] {}: {}", message.at("to").is_null() ? "FIRING" : "RESOLVED",
                                message.at("kind").get<std::string>(), text);
  return message;
}

}  // namespace headroom
