#pragma once

#include <cstdint>
#include <string>

#include "tools/top/detail.h"
#include "tools/top/frame.h"
#include "tools/top/line.h"
#include "tools/top/view.h"

namespace headroom::top {

// All that was last read from the files.
struct Scene {
  Edge edge;
  Frame frame;
  std::optional<Detail> detail;
  std::string warning;  // Why a file is left out, or why the rest is out of date.
};

// How many rows of the list the screen has room for.
size_t PageRows(const View& view, Size size);

// Exactly `size.lines` lines of `size.columns`. It scrolls the view as far as that size requires.
Lines LayOutScreen(const Scene& scene, View& view, int64_t now_ms, Size size);

}  // namespace headroom::top
