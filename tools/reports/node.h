#pragma once

#include <string>

#include "queries/status.h"
#include "tools/reports/answer.h"

namespace headroom {

std::string RenderNodes(const Nodes& nodes, const Output& output);

}  // namespace headroom
