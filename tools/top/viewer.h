#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "tools/top/keys.h"
#include "tools/top/screen.h"

namespace headroom::top {

struct ViewerOptions {
  std::vector<std::filesystem::path> databases;
  Selection selection;
  std::optional<int64_t> at_ms;
  TimeParser parse_time;
};

// All of `top` but the terminal. Each call opens the files and closes them again, so that no read
// transaction pins a recorder's WAL in between, and a file that was replaced is noticed.
class Viewer {
 public:
  // Throws Error if the files cannot be read. Later failures go on the screen instead.
  Viewer(ViewerOptions options, int64_t now_ms);

  // Reads only what the keys have made out of date, and that once for all of them.
  void Press(const std::vector<Key>& keys, int64_t now_ms, Size size);
  // Looks for new samples, and plays the next one.
  void Refresh(int64_t now_ms);

  Lines Screen(int64_t now_ms, Size size) { return LayOutScreen(scene_, view_, now_ms, size); }
  [[nodiscard]] const View& view() const { return view_; }

 private:
  // What a frame or a detail was read for: it stands until that changes.
  using FrameRequest = std::tuple<int64_t, size_t>;
  using DetailRequest = std::tuple<int64_t, std::string, size_t, size_t>;
  [[nodiscard]] int64_t WantedMs() const { return view_.at_ms.value_or(scene_.edge.live_ms); }
  [[nodiscard]] FrameRequest WantedFrame() const { return {WantedMs(), view_.average}; }
  [[nodiscard]] std::optional<DetailRequest> WantedDetail() const;

  bool HaveFilesChanged();
  void FindEdgeOf(Fleet& fleet, int64_t now_ms);
  void Load(Fleet& fleet);
  void Attempt(int64_t now_ms, const std::function<void(Fleet&)>& work);

  ViewerOptions options_;
  View view_;
  Scene scene_;
  FileChanges changes_;
  std::vector<int64_t> reached_ms_;  // By each file, when the frame was read.
  std::optional<FrameRequest> frame_request_;
  std::optional<DetailRequest> detail_request_;
};

}  // namespace headroom::top
