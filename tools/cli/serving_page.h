#pragma once

#include <filesystem>
#include <vector>

#include "tools/cli/command.h"

namespace headroom {

// What the web page asks for beyond the commands' answers. These are served as /page/NAME, and are
// no part of the API. It reads the files once, to know their nodes should one be damaged later.
std::vector<Command> PageQueries(const std::vector<std::filesystem::path>& databases);

}  // namespace headroom
