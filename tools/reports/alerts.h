#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "queries/alerts/alert.h"
#include "tools/reports/answer.h"

namespace headroom {

// For a table's cell: "full in 12m".
std::string DescribeTimeLeft(int64_t time_left_ms);

// `why_options` follow the name in the `why` command of an OOM kill, such as " --db FILE".
std::string DescribeAlert(const Alert& alert, const std::string& why_options);
Json AlertJson(const Alert& alert, const std::string& why_options);

void WriteAlerts(const Plan& plan, const std::vector<Alert>& alerts, const std::string& why_options,
                 const Output& output, const Sink& sink);

// The answer of a monitoring plug-in, as Nagios and its successors read it.
struct PluginAnswer {
  int exit_status = 0;
  std::string text;
};
PluginAnswer AnswerAsPlugin(const Plan& plan, const std::vector<Alert>& alerts,
                            const std::string& why_options);
PluginAnswer PluginFailure(const std::string& cause);

}  // namespace headroom
