#include "recorder/naming/resource_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "recorder/naming/path_words.h"
#include "recorder/os/log.h"
#include "schema/model/text.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

constexpr int64_t kClusterRefreshMs = 5 * kMinuteMs;
constexpr int64_t kLongestClusterRetryMs = 30 * kSecondMs;
constexpr std::string_view kNodeIdCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:_-";

// The Capacity Scheduler names a queue by its last part, and the Fair Scheduler by its path.
void CollectQueuePaths(JsonView queue, const std::string& parent,
                       std::multimap<std::string, std::string>& paths) {
  const std::string name = queue["queueName"].Text();
  if (name.empty()) return;
  const std::string path = parent.empty() || name.starts_with("root.") ? name : parent + '.' + name;
  bool is_leaf = true;
  for (const JsonView list : {queue["queues"], queue["childQueues"]}) {
    for (const JsonView child : (list["queue"].exists() ? list["queue"] : list).Items()) {
      is_leaf = is_leaf && !child["queueName"].exists();
      CollectQueuePaths(child, path, paths);
    }
  }
  if (is_leaf) paths.emplace(path.substr(path.rfind('.') + 1), path);
}

}  // namespace

void ResourceManager::Turn::Next(bool answered, int64_t now_ms) {
  pause_ms = answered ? 0 : std::clamp(pause_ms * 2, kSecondMs / 2, kLongestClusterRetryMs);
  due_ms = now_ms + (answered ? kClusterRefreshMs : pause_ms);
}

int64_t ResourceManager::Poll(const std::set<std::string>& applications, const std::string& node_id,
                              int64_t now_ms, const std::stop_token& stop) {
  const auto has_left = [&](const auto& entry) { return !applications.contains(entry.first); };
  std::erase_if(application_turns_, has_left);
  std::erase_if(view_.applications, has_left);
  if (now_ms < outage_.due_ms) return outage_.due_ms - now_ms;
  if (!node_id.empty() && now_ms >= node_turn_.due_ms) {
    node_turn_.Next(AskAboutNode(node_id, now_ms, stop), now_ms);
    return 0;
  }
  int64_t due_ms = node_id.empty() ? now_ms + kClusterRefreshMs : node_turn_.due_ms;
  for (const std::string& id : applications) application_turns_.try_emplace(id);
  const auto next = std::ranges::min_element(application_turns_, {},
                                             [](const auto& entry) { return entry.second.due_ms; });
  if (next != application_turns_.end()) {
    auto& [id, turn] = *next;
    if (now_ms >= turn.due_ms) {
      turn.Next(AskAboutApplication(id, now_ms, stop), now_ms);
      return 0;
    }
    due_ms = std::min(due_ms, turn.due_ms);
  }
  return due_ms - now_ms;
}

// A standby redirects to the active one, or says in plain text that there is none. Trying each in
// turn finds the active one without ever going to an address that the user did not give.
std::optional<nlohmann::json> ResourceManager::Ask(const std::string& path, JsonFields fields,
                                                   int64_t now_ms, const std::stop_token& stop) {
  std::vector<std::string> troubles(urls_.size());
  bool refused = false;
  for (size_t tried = 0; tried < urls_.size(); ++tried) {
    const size_t index = (active_ + tried) % urls_.size();
    const HttpReply reply = http_.Get(urls_[index], "/ws/v1/cluster/" + path, stop);
    if (stop.stop_requested()) return std::nullopt;
    std::optional<nlohmann::json> json;
    if (reply.status == 200) json = PickJson(reply.body, fields);
    if (json) {
      active_ = index;
      outage_ = {};
      return json;
    }
    refused = refused || reply.status == 404 || reply.status == 403;
    troubles[index] = fmt::format("{}: {}", urls_[index].base,
                                  reply.status == 200 ? "the reply is not JSON" : reply.trouble);
  }
  LogOnce(
      "no answer from a ResourceManager, which will be asked again (give each of an HA pair): " +
      Join(troubles, "; "));
  // That is about this one question, so the others need not wait.
  if (!refused) outage_.Next(false, now_ms);
  return std::nullopt;
}

bool ResourceManager::AskAboutNode(const std::string& node_id, int64_t now_ms,
                                   const std::stop_token& stop) {
  if (!ConsistsOf(node_id, kNodeIdCharacters)) return false;
  const auto reply = Ask("nodes/" + node_id, {"node|nodeLabels"}, now_ms, stop);
  if (!reply || !JsonView(*reply)["node"].exists()) return false;
  const std::vector<JsonView> labels = JsonView(*reply)["node"]["nodeLabels"].Items();
  view_.partition = labels.empty() ? "" : labels.front().Text();
  return true;
}

bool ResourceManager::AskAboutApplication(const std::string& id, int64_t now_ms,
                                          const std::stop_token& stop) {
  const auto reply =
      Ask("apps/" + id, {"app|queue", "app|user", "app|name", "app|applicationType"}, now_ms, stop);
  if (!reply) return false;
  const JsonView application = JsonView(*reply)["app"];
  const std::string queue = application["queue"].Text();
  if (queue.empty()) return false;
  const std::optional<std::string> path = PathOfQueue(queue, now_ms, stop);
  Labels labels{{"queue", path.value_or(queue)},
                {"user", application["user"].Text()},
                {"application_name", application["name"].Text()},
                {"application_type", application["applicationType"].Text()}};
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  view_.applications[id] = std::move(labels);
  return path.has_value();
}

std::optional<std::string> ResourceManager::PathOfQueue(const std::string& queue, int64_t now_ms,
                                                        const std::stop_token& stop) {
  if (queue == "root" || queue.starts_with("root.")) return queue;
  if (now_ms >= queues_turn_.due_ms) {
    const auto reply = Ask("scheduler", {"scheduler"}, now_ms, stop);
    queues_turn_.Next(reply.has_value(), now_ms);
    if (reply) {
      const JsonView info = JsonView(*reply)["scheduler"]["schedulerInfo"];
      CollectQueuePaths(info["rootQueue"].exists() ? info["rootQueue"] : info, "",
                        queue_paths_.emplace());
    }
  }
  if (!queue_paths_) return std::nullopt;
  return queue_paths_->count(queue) == 1 ? queue_paths_->find(queue)->second : queue;
}

}  // namespace headroom
