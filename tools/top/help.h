#pragma once

#include "tools/top/line.h"

namespace headroom::top {

// The keys and what the columns mean. It fits 80x24, above the footer.
Lines HelpLines();

}  // namespace headroom::top
