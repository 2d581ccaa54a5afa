#include <algorithm>

#include "schema/model/text.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/advice.h"
#include "tools/reports/advice_change.h"

namespace headroom {
namespace {

void AnswerAdvise(const Arguments& arguments, const Sink& sink) {
  const std::vector<std::string> changes = ChangeFormats();
  const std::string format = arguments.Text("format").value_or("");
  const bool as_change = std::ranges::find(changes, format) != changes.end();
  const Output output = as_change ? Output{} : OutputOf(arguments, changes);
  const AdvicePolicy policy = AdvicePolicyOf(arguments);
  const Selection selection = SelectionOf(arguments);
  Advice advice;
  WithFleet(arguments, 14 * kDayMs, [&](Fleet& fleet, const Window& window) {
    advice = QueryAdvice(fleet, window, selection, policy);
    if (advice.workloads.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  });
  RequireServable(arguments, advice.workloads.size());
  sink(as_change ? RenderChange(advice, format) : RenderAdvice(advice, output));
}

}  // namespace

Command AdviseCommand() {
  return {"advise",
          "[NAME...]",
          "Right-sized limits and requests for each workload, backtested",
          Concatenate({QueryOptions("14d"),
                       {PolicyOption(),
                        FormatOption(", or the change to make: " + Join(ChangeFormats(), ", "))}}),
          nullptr,
          AnswerAdvise};
}

}  // namespace headroom
