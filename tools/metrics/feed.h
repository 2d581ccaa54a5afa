#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "queries/fleet.h"
#include "queries/follower.h"

namespace headroom {

// What a scrape of some files gives. It remembers their counters, so that a scrape reads only the
// ticks that are new. For one thread.
class MetricsFeed {
 public:
  // Takes in the new ticks, which leaves the next scrape less to do.
  void CatchUp(Fleet& fleet);
  // Where two files have the same node, the one with the newer sample answers for it.
  std::shared_ptr<const std::string> Scrape(Fleet& fleet, int64_t now_ms);

 private:
  // All that the text depends on: each file's newest tick, and whether that is stale.
  using Version = std::vector<std::pair<TickMark, bool>>;

  std::map<std::filesystem::path, Follower> followers_;
  Version version_;
  std::shared_ptr<const std::string> text_;
};

}  // namespace headroom
