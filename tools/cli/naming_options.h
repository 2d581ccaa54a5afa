#pragma once

#include "recorder/naming/options.h"
#include "tools/cli/command.h"

namespace headroom {

Options NamingFlags();
NamingOptions NamingOptionsOf(const Arguments& arguments);

}  // namespace headroom
