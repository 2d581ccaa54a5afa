#pragma once

#include <string>

#include "queries/status.h"
#include "tools/reports/answer.h"

namespace headroom {

// Each container as YARN's ContainerStatus, in JSON.
void WriteYarnStatus(const Status& status, const Sink& sink);

}  // namespace headroom
