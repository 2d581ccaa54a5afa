#include "tools/reports/efficiency.h"

#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

void AnswerEfficiency(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  Efficiency answer;
  WithFleet(arguments, 30 * kDayMs, [&](Fleet& fleet, const Window& window) {
    answer = QueryEfficiency(fleet, window, selection, arguments.Text("by").value_or(""));
  });
  RequireServable(arguments, answer.groups.empty() ? answer.runs.size() : answer.groups.size());
  WriteEfficiency(answer, output, sink);
}

}  // namespace

Command EfficiencyCommand() {
  return {"efficiency",
          "[NAME...]",
          "How much of its request each finished run used, and what to ask for next time",
          {{"--by user --window 7d", "last week's jobs, by user"}},
          Concatenate({QueryOptions("30d, in which the runs ended"),
                       {{"by", "KEY", "Sum the runs by user, account, workload or another label"},
                        FormatOption()}}),
          nullptr,
          AnswerEfficiency};
}

}  // namespace headroom
