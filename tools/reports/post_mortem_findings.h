#pragma once

#include <string>
#include <vector>

#include "queries/post_mortem.h"

namespace headroom {

// How it ended, and then what the last minutes show: one sentence each.
std::vector<std::string> FindingsOf(const PostMortem& report);

}  // namespace headroom
