#pragma once

#include <string>

#include "queries/status.h"
#include "tools/reports/answer.h"

namespace headroom {

std::string RenderStatus(const Status& status, const Output& output);
// One element of the JSON's `containers`.
Json StatusRowJson(const ContainerStatus& status);

}  // namespace headroom
