#include "queries/read/present.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

struct NodeEnd {
  std::string node;
  int64_t newest_ms = kAllTime.from_ms;
  const StoredNode* stored = nullptr;  // In its newest file.
};

// Newest first.
std::vector<NodeEnd> FindNodeEnds(Fleet& fleet) {
  std::map<std::string, NodeEnd> by_name;
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    for (const auto& [row, node] : reader.Nodes()) {
      // Only a merge has several recorders' nodes. Any other file ends as a whole.
      const bool is_merged = reader.is_imported() && node.has_samples;
      const int64_t newest_ms = is_merged ? node.newest_ms : reader.newest_ms();
      NodeEnd& end = by_name[node.name];
      if (newest_ms > end.newest_ms) end = {node.name, newest_ms, &node};
    }
  });
  std::vector<NodeEnd> ends;
  ends.reserve(by_name.size());
  for (auto& [name, end] : by_name) ends.push_back(std::move(end));
  std::ranges::stable_sort(ends, std::greater(), &NodeEnd::newest_ms);
  return ends;
}

// The newest node whose clock can be trusted.
size_t FindLeader(const std::vector<NodeEnd>& ends, int64_t now_ms) {
  const auto sane = std::ranges::find_if(
      ends, [&](const NodeEnd& end) { return end.newest_ms <= now_ms + kUsualLagMs; });
  const size_t leader = sane == ends.end() ? 0 : sane - ends.begin();
  if (std::abs(now_ms - ends[leader].newest_ms) <= kDayMs || leader + 2 >= ends.size())
    return leader;
  // Our own clock says nothing about old files. There, two nodes that end together outvote one that
  // has only later samples. One that was sampled beside them has simply outlived them.
  const int64_t second_ms = ends[leader + 1].newest_ms;
  const Spans& sampled = ends[leader].stored->sampled;
  const bool is_outvoted = !sampled.empty() && sampled.front().from_ms > second_ms + kHourMs &&
                           second_ms - ends[leader + 2].newest_ms <= kUsualLagMs;
  return is_outvoted ? leader + 1 : leader;
}

}  // namespace

int64_t FindPresentMs(Fleet& fleet, int64_t now_ms, int64_t lag_ms) {
  const std::vector<NodeEnd> ends = FindNodeEnds(fleet);
  fleet.omissions.nodes.clear();
  if (ends.empty()) return fleet.newest_ms();
  const size_t leader = FindLeader(ends, now_ms);
  int64_t present_ms = ends[leader].newest_ms;
  const int64_t leader_ms =
      present_ms <= now_ms + kUsualLagMs ? std::min(present_ms, now_ms) : present_ms;
  for (size_t index = 0; index < ends.size(); ++index) {
    const auto& [node, newest_ms, stored] = ends[index];
    // A node with a long interval is live between its samples, but must not hold finer ones back.
    const int64_t interval_ms = std::min(stored->interval_ms, ends[leader].stored->interval_ms);
    const int64_t behind_ms = leader_ms - newest_ms - lag_ms;
    if (index >= leader && behind_ms <= interval_ms + std::min(interval_ms, kMinuteMs)) {
      present_ms = newest_ms;
    } else if (index < leader || behind_ms > stored->interval_ms) {
      fleet.omissions.nodes.push_back({node, newest_ms, index < leader});
    }
  }
  return present_ms;
}

Window ResolveWindow(Fleet& fleet, const WindowRequest& request, int64_t now_ms) {
  const int64_t to_ms = request.until_ms ? *request.until_ms : FindPresentMs(fleet, now_ms);
  if (!request.until_ms && now_ms - to_ms > kUsualLagMs + (2 * fleet.file(0).interval_ms())) {
    fleet.notes.push_back(
        fmt::format("the newest sample is {} old, so this is how things stood then",
                    FormatDuration(now_ms - to_ms)));
  }
  const int64_t from_ms = request.since_ms.value_or(to_ms - request.length_ms);
  if (from_ms > to_ms && !request.until_ms) {
    throw NotFound(fmt::format("--since is after the newest sample, of {}: give an earlier time",
                               FormatUtc(to_ms)));
  }
  return {from_ms, to_ms};
}

Freshness FreshnessOf(const FileReader& file, int64_t now_ms) {
  const auto [sampled_ms, interval_ms] =
      file.recorder_tick().value_or(RecorderTick{file.newest_ms(), file.interval_ms()});
  return {sampled_ms, StaleAfterMs(interval_ms),
          std::abs(now_ms - sampled_ms) > StaleAfterMs(interval_ms)};
}

}  // namespace headroom
