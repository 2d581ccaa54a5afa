#pragma once

#include <string>

#include "queries/status.h"

namespace headroom {

// Each container as YARN's ContainerStatus, in JSON.
std::string RenderYarnStatus(const Status& status);

}  // namespace headroom
