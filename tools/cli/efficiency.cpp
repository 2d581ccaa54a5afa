#include "tools/reports/efficiency.h"

#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

int RunEfficiencyCommand(const Arguments& arguments) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  Efficiency answer;
  WithFleet(arguments, 30 * kDayMs, [&](Fleet& fleet, const Window& window) {
    answer = QueryEfficiency(fleet, window, selection, arguments.Text("by").value_or(""));
  });
  WriteEfficiency(answer, output, Print);
  return 0;
}

}  // namespace

Command EfficiencyCommand() {
  return {"efficiency", "[NAME...]",
          "How much of its request each finished run used, and what to ask for next time",
          Concatenate({QueryOptions("30d, in which the runs ended"),
                       {{"by", "KEY", "Sum the runs by user, account, workload or another label"},
                        FormatOption()}}),
          RunEfficiencyCommand};
}

}  // namespace headroom
