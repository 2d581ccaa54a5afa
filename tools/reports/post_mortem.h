#pragma once

#include <string>

#include "queries/post_mortem.h"
#include "tools/reports/answer.h"

namespace headroom {

// CSV has the runs, the examined one first.
std::string RenderPostMortem(const PostMortem& report, const Output& output);

}  // namespace headroom
