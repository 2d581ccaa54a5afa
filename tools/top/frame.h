#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queries/read/catalogue.h"
#include "queries/read/present.h"

namespace headroom::top {

// OOM kills and abnormal endings stay on the screen for as long as `status` reports them.
inline constexpr int64_t kRecentMs = 5 * kMinuteMs;

struct Row {
  Container container;
  RunState state = RunState::kExited;
  Limits limits;
  Amounts use;  // In public units. Its OOM kills are the recent ones.
  std::optional<int64_t> memory_time_left_ms;

  [[nodiscard]] bool running() const { return state == RunState::kRunning; }
};

// Sums over the nodes that were sampled.
struct NodeTotals {
  std::vector<std::string> names;  // Of those that were not, too.
  size_t sampled = 0;
  Capacity capacity;
  Amounts use;  // Pressure is that of the worst node.
};

// Where the files end.
struct Edge {
  int64_t live_ms = 0;      // The time to show when following them.
  int64_t newest_ms = 0;    // The latest sample of any.
  int64_t interval_ms = 0;  // The longest there.
  bool imported = false;

  // By when a running recorder has surely written another sample.
  [[nodiscard]] int64_t due_ms() const { return newest_ms + StaleAfterMs(interval_ms); }
};

// How things stood at one time. It holds nothing of the files open.
struct Frame {
  int64_t at_ms = 0;
  std::optional<Window> averaged;  // Absent when the figures are single samples.
  bool from_rollups = false;
  NodeTotals nodes;
  std::vector<Row> rows;
  bool in_gap = false;
};

Edge FindEdge(Fleet& fleet, int64_t now_ms);

// The figures of `status` and `node`: each `last`, or with `average_ms` or from rollups, `mean`.
Frame ReadFrame(Fleet& fleet, const Selection& selection, int64_t at_ms, int64_t average_ms);

}  // namespace headroom::top
