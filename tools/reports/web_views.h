#pragma once

#include <string>
#include <vector>

#include "queries/web/node_view.h"
#include "queries/web/overview.h"
#include "queries/web/workload_view.h"
#include "tools/reports/answer.h"

namespace headroom {

// The JSON that the web page asks for. tools/render/assets/live/answers.js describes it.

// `by` is what the rows are grouped by: pod, or a key as for --by.
Json OverviewJson(const Overview& overview, int64_t at_ms, const std::string& by);
Json PeaksJson(const std::vector<RunPeaks>& peaks);
Json WorkloadViewJson(const WorkloadView& view);
Json NodeViewJson(const NodeView& view);
Json ChangesJson(const Advice& advice);

// Adds the period, and the nodes and files that are missing from it.
void AddRecordersJson(Json& view, const Recorders& recorders);

}  // namespace headroom
