#pragma once

#include "tools/top/line.h"
#include "tools/top/listing.h"

namespace headroom::top {

// The headings and one page of rows, with as many columns as there is room for.
Lines LayOutList(const Frame& frame, const Listing& listing, const View& view, Size size);

}  // namespace headroom::top
