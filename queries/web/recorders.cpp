#include "queries/web/recorders.h"

#include <sys/stat.h>

#include <algorithm>

namespace headroom {
namespace {

// Whether a recorder wrote the node's files, and none of them has a recent sample.
bool HasRecorderStopped(const Fleet& fleet, const Node& node, int64_t now_ms) {
  bool is_recorded = false;
  for (const FileSlice& slice : node.slices) {
    const FileReader& file = fleet.file(slice.file);
    if (file.is_imported()) continue;
    if (!FreshnessOf(file, now_ms).stale) return false;
    is_recorded = true;
  }
  return is_recorded;
}

std::optional<int64_t> ChangedMs(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return std::nullopt;
  return status.st_mtim.tv_sec * kSecondMs;
}

}  // namespace

Recorders QueryRecorders(Fleet& fleet, const WindowRequest& request, int64_t now_ms) {
  using enum RecordedNode::State;
  const int64_t present_ms = FindPresentMs(fleet, now_ms, 0);
  const int64_t to_ms = request.until_ms.value_or(present_ms);
  Recorders recorders{
      .window = {std::min(request.since_ms.value_or(to_ms - request.length_ms), to_ms), to_ms},
      .at_ms = std::min(to_ms, present_ms)};
  for (size_t file = 0; file < fleet.size(); ++file) {
    recorders.is_recording = recorders.is_recording || !FreshnessOf(fleet.file(file), now_ms).stale;
  }
  const bool reaches_present = to_ms >= present_ms;
  for (const Node& node : CatalogueNodes(fleet, {recorders.window})) {
    const bool is_ahead = std::ranges::any_of(fleet.omissions.nodes, [&](const NodeNotLive& each) {
      return each.is_ahead && each.node == node.name;
    });
    const Spans sampled = Within(node.sampled, {kAllTime.from_ms, recorders.at_ms});
    if (is_ahead && reaches_present) {
      recorders.nodes.push_back({node.name, kAhead, node.newest_ms});
    } else if (!sampled.empty()) {
      const bool is_stopped = !node.IsSampledAt(recorders.at_ms) ||
                              (reaches_present && HasRecorderStopped(fleet, node, now_ms));
      recorders.nodes.push_back(
          {node.name, is_stopped ? kStopped : kSampled, sampled.back().to_ms});
    }
  }
  return recorders;
}

std::vector<UnreadableFile> NodesOfFiles::Update(Fleet& fleet,
                                                 std::span<const std::filesystem::path> paths) {
  std::map<std::filesystem::path, std::vector<RecordedNode>> nodes;
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    for (const auto& [row, node] : reader.Nodes())
      nodes[reader.file()].push_back({node.name, RecordedNode::State::kStopped, node.newest_ms});
  });
  std::vector<UnreadableFile> unreadable;
  const std::vector<std::filesystem::path> files = DatabaseFiles(paths);
  const std::scoped_lock lock(mutex_);
  for (const std::filesystem::path& file : files) {
    if (nodes.contains(file)) continue;
    const auto left_out = std::ranges::find(fleet.omissions.files, file, &LeftOutFile::file);
    const bool is_left_out = left_out != fleet.omissions.files.end();
    // A file without samples is new, unless it had some before.
    if (!is_left_out && nodes_[file].empty()) continue;
    unreadable.push_back({file, is_left_out ? left_out->reason : "it has lost all its samples",
                          ChangedMs(file), nodes[file] = nodes_[file]});
  }
  nodes_ = std::move(nodes);
  return unreadable;
}

std::vector<RecordedNode> NodesOfFiles::AllNodes() const {
  std::vector<RecordedNode> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [file, nodes] : nodes_) all.insert(all.end(), nodes.begin(), nodes.end());
  return all;
}

}  // namespace headroom
