#include "tools/alerts/follower.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "recorder/os/log.h"

namespace headroom {

AlertFollower::AlertFollower(std::vector<std::filesystem::path> databases, AlertRules rules,
                             Selection selection, std::optional<int64_t> since_ms)
    : databases_(std::move(databases)),
      rules_(std::move(rules)),
      selection_(std::move(selection)),
      since_ms_(since_ms) {}

void AlertFollower::Advance(const std::filesystem::path& path, FollowedFile& file) const {
  Fleet fleet({&path, 1});
  const int64_t newest_ms = fleet.newest_ms();
  if (file.trouble.empty() && newest_ms == file.scanned_ms) return;
  const bool is_first = !file.scanned_ms;
  const int64_t from_ms =
      std::min(file.scanned_ms.value_or(since_ms_.value_or(newest_ms)), newest_ms);
  // After a failure, or when the clock was set back, what the scan holds cannot be trusted.
  if (!file.scan || !file.trouble.empty() || newest_ms < file.scanned_ms)
    file.scan.emplace(rules_, selection_);
  file.scan->Advance(fleet, {from_ms, newest_ms});
  file.scanned_ms = newest_ms;
  file.since_ms = is_first ? from_ms : std::max(file.since_ms, from_ms - kLateEventMs);
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    for (const auto& [row, node] : reader.Nodes())
      file.newest_ms_by_node[node.name] = node.newest_ms;
  });
}

std::vector<Alert> AlertFollower::Poll(int64_t now_ms) {
  std::vector<std::filesystem::path> paths;
  try {
    paths = DatabaseFiles(databases_);
    std::ranges::sort(paths);
    std::erase_if(
        files_, [&](const auto& entry) { return !std::ranges::binary_search(paths, entry.first); });
  } catch (const Error& failure) {
    LogOnce(fmt::format("alerts wait: {}", failure.what()));
  }
  for (const std::filesystem::path& path : paths) {
    FollowedFile& file = files_[path];
    try {
      if (!file.changes.MayHaveChanged({&path, 1}) && file.trouble.empty()) continue;
      Advance(path, file);
      file.trouble.clear();
    } catch (const std::exception& failure) {
      if (std::exchange(file.trouble, failure.what()) != failure.what())
        Log("alerts wait: " + file.trouble);
    }
  }

  std::map<std::string, int64_t> newest_ms_by_node;
  for (const auto& [path, file] : files_) {
    for (const auto& [node, newest_ms] : file.newest_ms_by_node)
      newest_ms_by_node[node] = std::max(newest_ms_by_node[node], newest_ms);
  }
  std::vector<Alert> alerts;
  for (const auto& [path, file] : files_) {
    if (!file.scan) continue;
    for (Alert& alert : file.scan->Alerts(file.since_ms, now_ms)) {
      // Where a node's recording goes on in another file, this one is only its past.
      const auto own = file.newest_ms_by_node.find(alert.container.node);
      if (own == file.newest_ms_by_node.end() || own->second < newest_ms_by_node.at(own->first))
        continue;
      // A file that only `run` writes to stands still after the last death.
      alert.is_resolved = alert.is_resolved || (alert.spans_runs() && alert.until_ms <= now_ms);
      alerts.push_back(std::move(alert));
    }
  }
  return alerts;
}

}  // namespace headroom
