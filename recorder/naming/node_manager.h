#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <stop_token>

#include "recorder/naming/http_client.h"
#include "recorder/naming/json_pick.h"
#include "recorder/naming/yarn_views.h"

namespace headroom {

// Follows a YARN NodeManager through its REST API. For one thread.
class NodeManager {
 public:
  explicit NodeManager(ServerUrl url) : url_(std::move(url)) {}

  // Returns the time until it should be called again. After a failure the view stays as it was.
  int64_t Poll(int64_t now_ms, const std::stop_token& stop);
  [[nodiscard]] const NodeManagerView& view() const { return view_; }

 private:
  std::optional<nlohmann::json> Ask(std::string_view path, JsonFields fields,
                                    const std::stop_token& stop);
  void TakeNodeInfo(JsonView info);
  void TakeContainers(JsonView reply);

  ServerUrl url_;
  HttpClient http_;
  NodeManagerView view_;
  int64_t info_due_ms_ = 0;
};

}  // namespace headroom
