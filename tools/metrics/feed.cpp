#include "tools/metrics/feed.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "queries/freshness.h"
#include "tools/metrics/exposition.h"

namespace headroom {

void MetricsFeed::CatchUp(Fleet& fleet) {
  std::map<std::filesystem::path, Follower> before = std::exchange(followers_, {});
  for (Recording& recording : fleet.recordings) {
    Connection& db = recording.db;
    const TickMark newest = NewestTick(db);
    auto known = before.extract(recording.file);
    // Beginning again costs as much as going through the ticks of that long.
    const bool goes_on =
        known && FindTick(db, known.mapped().latest()) == known.mapped().latest() &&
        std::abs(newest.unix_ms - known.mapped().latest().unix_ms) <= 2 * Follower::kLingerMs;
    Follower follower = goes_on ? std::move(known.mapped()) : Follower(db, newest);
    while (follower.Step(db)) {
    }
    followers_.emplace(recording.file, std::move(follower));
  }
}

std::shared_ptr<const std::string> MetricsFeed::Scrape(Fleet& fleet, int64_t now_ms) {
  std::vector<Recording>& recordings = fleet.recordings;
  Version version;
  for (Recording& recording : recordings) {
    version.emplace_back(NewestTick(recording.db), FreshnessOf(recording, now_ms).stale);
  }
  if (version == version_) return text_;
  CatchUp(fleet);

  std::vector<size_t> newest_first(recordings.size());
  std::iota(newest_first.begin(), newest_first.end(), 0);
  std::ranges::stable_sort(newest_first, std::greater(),
                           [&](size_t index) { return recordings[index].newest_ms; });
  std::vector<SeriesGroup> groups;
  std::map<std::string, size_t> file_of_node;
  std::set<std::string> stale_nodes;
  for (const size_t index : newest_first) {
    Recording& recording = recordings[index];
    for (SeriesGroup& group : SeriesReader(recording.db).Read(followers_.at(recording.file))) {
      if (file_of_node.try_emplace(group.node, index).first->second != index) continue;
      if (version[index].second) stale_nodes.insert(group.node);
      groups.push_back(std::move(group));
    }
  }
  text_ = std::make_shared<const std::string>(RenderExposition(groups, stale_nodes));
  version_ = std::move(version);
  return text_;
}

}  // namespace headroom
