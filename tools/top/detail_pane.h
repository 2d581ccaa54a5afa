#pragma once

#include "tools/top/detail.h"
#include "tools/top/line.h"

namespace headroom::top {

// Who the container is, two plots side by side, and its events, in at most `size.lines`.
Lines LayOutDetail(const Container& container, const Detail& detail, bool shows_processes,
                   Size size);

}  // namespace headroom::top
