#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "recorder/naming/http_client.h"
#include "recorder/naming/json_pick.h"
#include "recorder/naming/yarn_views.h"

namespace headroom {

// Follows whichever of a cluster's YARN ResourceManagers is active. Every node asks the same one,
// so it asks only about this node and its applications, and seldom. For one thread.
class ResourceManager {
 public:
  explicit ResourceManager(std::vector<ServerUrl> urls) : urls_(std::move(urls)) {}

  // Asks about at most one application. Returns the time until it should be called again.
  int64_t Poll(const std::set<std::string>& applications, const std::string& node_id,
               int64_t now_ms, const std::stop_token& stop);
  [[nodiscard]] const ResourceManagerView& view() const { return view_; }

 private:
  // When a question is next asked: seldom once it is answered, and ever more seldom until then.
  struct Turn {
    int64_t due_ms = 0;
    int64_t pause_ms = 0;

    void Next(bool answered, int64_t now_ms);
  };

  // Nothing when none of them answers.
  std::optional<nlohmann::json> Ask(const std::string& path, JsonFields fields, int64_t now_ms,
                                    const std::stop_token& stop);
  bool AskAboutNode(const std::string& node_id, int64_t now_ms, const std::stop_token& stop);
  bool AskAboutApplication(const std::string& id, int64_t now_ms, const std::stop_token& stop);
  // Nothing if the queues could not be had.
  std::optional<std::string> PathOfQueue(const std::string& queue, int64_t now_ms,
                                         const std::stop_token& stop);

  std::vector<ServerUrl> urls_;
  size_t active_ = 0;
  HttpClient http_;
  ResourceManagerView view_;
  Turn outage_;
  Turn node_turn_;
  Turn queues_turn_;
  std::map<std::string, Turn> application_turns_;
  std::optional<std::multimap<std::string, std::string>> queue_paths_;  // By a leaf's name.
};

}  // namespace headroom
