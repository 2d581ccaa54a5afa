#pragma once

#include <cstdint>

#include "tools/top/frame.h"
#include "tools/top/line.h"
#include "tools/top/view.h"

namespace headroom::top {

inline constexpr size_t kHeaderLines = 4;

// The time and whether it is live; the nodes' CPU and memory; and what the list below holds.
Lines LayOutHeader(const Frame& frame, const Edge& edge, const View& view, size_t listed_rows,
                   int64_t now_ms, size_t columns);

}  // namespace headroom::top
