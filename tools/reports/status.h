#pragma once

#include <string>

#include "queries/status.h"
#include "tools/reports/answer.h"

namespace headroom {

void WriteStatus(const Status& status, const Output& output, const Sink& sink);
// One element of the JSON's `containers`.
Json StatusRowJson(const ContainerStatus& status);

}  // namespace headroom
