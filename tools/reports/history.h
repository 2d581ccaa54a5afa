#pragma once

#include <span>
#include <string>

#include "queries/history.h"
#include "tools/reports/answer.h"

namespace headroom {

// The table is one plot for each name and metric.
void WriteHistory(const History& history, const Output& output, const Sink& sink);

// The plots of runs that follow each other under one name.
std::string PlotRuns(const History& history, std::span<const RunHistory> runs, const Style& style);
// The JSON's `points`.
Json HistoryPointsJson(const History& history);

}  // namespace headroom
