#pragma once

#include "queries/efficiency.h"
#include "tools/reports/answer.h"

namespace headroom {

// With `by`, the table and CSV have the groups in place of the runs.
void WriteEfficiency(const Efficiency& answer, const Output& output, const Sink& sink);

}  // namespace headroom
