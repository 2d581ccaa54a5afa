#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "queries/read/fleet.h"
#include "queries/read/tailer.h"

namespace headroom {

// What a scrape of some files gives. It remembers their counters, so that a scrape reads only the
// ticks that are new. For one thread.
class MetricsFeed {
 public:
  // Takes in the new ticks, which leaves the next scrape less to do.
  void CatchUp(Fleet& fleet);
  // A node or a run that is in two files is given once. A damaged file is left out, with a note.
  std::shared_ptr<const std::string> Scrape(Fleet& fleet, int64_t now_ms);

 private:
  struct FileState {
    TickMark newest;
    bool stale = false;

    bool operator==(const FileState&) const = default;
  };
  using Version = std::map<std::filesystem::path, FileState>;  // All that the text depends on.

  std::map<std::filesystem::path, Tailer> tailers_;
  std::set<std::filesystem::path> answering_;  // For some node.
  Version version_;
  std::shared_ptr<const std::string> text_;
};

}  // namespace headroom
