#pragma once

#include <string>

#include "queries/post_mortem.h"

namespace headroom {

// The sentences of a post-mortem about the cause. All but the first are empty where they have
// nothing to say.
std::string VerdictFinding(const PostMortem& report, const ContainerStatus& status);
std::string GrowerFinding(const PostMortem& report);
std::string CompositionFinding(const PostMortem& report);
std::string TaskLimitFinding(const ContainerStatus& status);

}  // namespace headroom
