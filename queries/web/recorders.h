#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "queries/read/catalogue.h"
#include "queries/read/present.h"

namespace headroom {

struct RecordedNode {
  enum class State : uint8_t { kSampled, kStopped, kAhead };

  std::string name;
  State state = State::kSampled;
  int64_t last_sample_ms = 0;  // Up to the period's end, unless its clock is ahead.
};

struct UnreadableFile {
  std::filesystem::path file;
  std::string reason;
  std::optional<int64_t> changed_ms;
  std::vector<RecordedNode> nodes;  // As the file had them when it could last be read.
};

// The period of a view of the web page, and whose samples are missing at its end.
struct Recorders {
  Window window;
  int64_t at_ms = 0;  // The window's end, or the newest sample if that is earlier.
  bool is_recording = false;
  std::vector<RecordedNode> nodes;  // By name, without those that began after the period.
  std::vector<UnreadableFile> unreadable;

  // The window, cut off at the newest sample.
  [[nodiscard]] Window SampledWindow() const { return {std::min(window.from_ms, at_ms), at_ms}; }
};

// Unlike a command, it does not wait a minute for a node that is behind: it names the node.
Recorders QueryRecorders(Fleet& fleet, const WindowRequest& request, int64_t now_ms);

// Remembers the nodes of each file, since a damaged file cannot name its own. For any thread.
class NodesOfFiles {
 public:
  // Notes the nodes of the fleet's files, and gives those of `paths` that the fleet cannot read.
  std::vector<UnreadableFile> Update(Fleet& fleet, std::span<const std::filesystem::path> paths);
  // For when no file can be read.
  [[nodiscard]] std::vector<RecordedNode> AllNodes() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::filesystem::path, std::vector<RecordedNode>> nodes_;
};

}  // namespace headroom
