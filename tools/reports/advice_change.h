#pragma once

#include <string>
#include <vector>

#include "queries/advice/advice.h"

namespace headroom {

// kubectl, kubernetes, docker, systemd and sbatch.
std::vector<std::string> ChangeFormats();

// The advice as the text that would apply it, in one of those formats. A workload with too little
// data gets only a comment.
std::string RenderChange(const Advice& advice, const std::string& format);

}  // namespace headroom
