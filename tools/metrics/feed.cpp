#include "tools/metrics/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "queries/freshness.h"
#include "tools/metrics/exposition.h"

namespace headroom {
namespace {

// Damage to one file of many must not cost the others their series.
void UnlessDamaged(Fleet& fleet, const std::function<void()>& read) {
  try {
    read();
  } catch (const StorageError& failure) {
    if (failure.cause() != StorageError::Cause::kCorrupt || fleet.recordings.size() == 1) throw;
    fleet.notes.push_back(fmt::format("left out: {}", failure.what()));
  }
}

Follower CaughtUp(Connection& db, std::optional<Follower> known) {
  const TickMark newest = NewestTick(db);
  // Beginning again costs as much as going through the ticks of that long.
  const bool goes_on =
      known && FindTick(db, known->latest()) == known->latest() &&
      std::abs(newest.unix_ms - known->latest().unix_ms) <= 2 * Follower::kLingerMs;
  Follower follower = goes_on ? std::move(*known) : Follower(db, newest);
  while (follower.Step(db)) {
  }
  return follower;
}

}  // namespace

void MetricsFeed::CatchUp(Fleet& fleet) {
  std::map<std::filesystem::path, Follower> before = std::exchange(followers_, {});
  for (Recording& recording : fleet.recordings) {
    auto known = before.extract(recording.file);
    UnlessDamaged(fleet, [&] {
      followers_.emplace(
          recording.file,
          CaughtUp(recording.db, known ? std::optional(std::move(known.mapped())) : std::nullopt));
    });
  }
}

std::shared_ptr<const std::string> MetricsFeed::Scrape(Fleet& fleet, int64_t now_ms) {
  Version version;
  for (Recording& recording : fleet.recordings) {
    version[recording.file] = {NewestTick(recording.db), FreshnessOf(recording, now_ms).stale};
  }
  if (version == version_) return text_;
  CatchUp(fleet);

  std::vector<Recording*> by_precedence;
  for (Recording& recording : fleet.recordings) {
    if (followers_.contains(recording.file)) by_precedence.push_back(&recording);
  }
  // A file goes on answering for its node while it is live, or the node's counters would jump
  // about.
  std::ranges::stable_sort(by_precedence, {}, [&](const Recording* recording) {
    const bool stale = version.at(recording->file).stale;
    return std::tuple(stale, stale || !answering_.contains(recording->file), -recording->newest_ms);
  });
  answering_.clear();
  std::vector<SeriesGroup> groups;
  std::map<std::string, const Recording*> file_of_node;
  std::set<std::string> container_ids;
  std::set<std::string> stale_nodes;
  for (Recording* recording : by_precedence) {
    const bool stale = version.at(recording->file).stale;
    UnlessDamaged(fleet, [&] {
      for (SeriesGroup& group : SeriesReader(recording->db).Read(followers_.at(recording->file))) {
        const bool answers =
            file_of_node.try_emplace(group.node, recording).first->second == recording;
        if (answers) answering_.insert(recording->file);
        if (answers && stale) stale_nodes.insert(group.node);
        const bool wanted = group.key.first != Holder::kContainer
                                ? answers
                                : (answers || !stale) &&
                                      container_ids.insert(group.labels->at("container_id")).second;
        if (wanted) groups.push_back(std::move(group));
      }
    });
  }
  text_ = std::make_shared<const std::string>(RenderExposition(groups, stale_nodes));
  version_ = std::move(version);
  return text_;
}

}  // namespace headroom
