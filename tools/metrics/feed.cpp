#include "tools/metrics/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "queries/read/present.h"
#include "tools/metrics/exposition.h"

namespace headroom {
namespace {

Tailer CaughtUp(FileReader& file, std::optional<Tailer> known) {
  const TickMark newest = file.newest_tick();
  if (known && known->latest() == newest) return std::move(*known);
  // After a longer pause, starting afresh is cheaper than reading every tick since.
  const bool goes_on = known && file.FindTick(known->latest()) == known->latest() &&
                       std::abs(newest.unix_ms - known->latest().unix_ms) <= 2 * Tailer::kLingerMs;
  Tailer tailer = goes_on ? std::move(*known) : Tailer(file, newest);
  while (tailer.latest().id < newest.id && tailer.Step(file)) {
  }
  return tailer;
}

std::string LeftOutGauge(const Fleet& fleet) {
  if (fleet.size() + fleet.omissions.files.size() == 1) return "";
  return fmt::format("# HELP {0} Files that could not be read\n# TYPE {0} gauge\n{0} {1}\n",
                     "headroom_files_left_out", fleet.omissions.files.size());
}

}  // namespace

void MetricsFeed::CatchUp(Fleet& fleet) {
  std::map<std::filesystem::path, Tailer> before = std::exchange(tailers_, {});
  fleet.ReadEach([&](size_t /*index*/, FileReader& file) {
    auto known = before.extract(file.file());
    tailers_.emplace(file.file(), CaughtUp(file, known ? std::optional(std::move(known.mapped()))
                                                       : std::nullopt));
  });
}

std::shared_ptr<const std::string> MetricsFeed::Scrape(Fleet& fleet, int64_t now_ms) {
  Version version;
  for (size_t index = 0; index < fleet.size(); ++index) {
    const FileReader& file = fleet.file(index);
    version[file.file()] = {file.newest_tick(), FreshnessOf(file, now_ms).stale};
  }
  for (const LeftOutFile& left_out : fleet.omissions.files) version[left_out.file] = {};
  if (version == version_) return text_;
  CatchUp(fleet);

  // A file goes on answering for its node while it is live, or the node's counters would jump
  // about.
  std::vector<size_t> by_precedence = fleet.ByRank();
  std::ranges::stable_sort(by_precedence, {}, [&](size_t index) {
    const FileReader& file = fleet.file(index);
    const bool stale = version.at(file.file()).stale;
    return std::tuple(stale, stale || !answering_.contains(file.file()), -file.newest_ms());
  });
  answering_.clear();
  std::vector<SeriesGroup> groups;
  std::map<std::string, size_t> file_of_node;
  std::set<std::string> container_ids;
  std::set<std::string> stale_nodes;
  for (const size_t index : by_precedence) {
    fleet.Read(index, [&](FileReader& file) {
      const bool stale = version.at(file.file()).stale;
      for (SeriesGroup& group : SeriesReader(file).Read(tailers_.at(file.file()))) {
        const bool answers = file_of_node.try_emplace(group.node, index).first->second == index;
        if (answers) answering_.insert(file.file());
        if (answers && stale) stale_nodes.insert(group.node);
        const bool wanted = group.key.first != Holder::kContainer
                                ? answers
                                : (answers || !stale) &&
                                      container_ids.insert(group.labels->at("container_id")).second;
        if (wanted) groups.push_back(std::move(group));
      }
    });
  }
  text_ = std::make_shared<const std::string>(RenderExposition(groups, stale_nodes) +
                                              LeftOutGauge(fleet));
  version_ = std::move(version);
  return text_;
}

}  // namespace headroom
