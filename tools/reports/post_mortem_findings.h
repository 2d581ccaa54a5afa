#pragma once

#include <string>
#include <vector>

#include "queries/post_mortem.h"

namespace headroom {

// "OOM-killed, exit code 137 (SIGKILL)", "exit code 0" or "exit code unknown".
std::string DescribeEnding(const Ending& ending);

// How it ended, and then what the last minutes show: one sentence each.
std::vector<std::string> FindingsOf(const PostMortem& report);

}  // namespace headroom
