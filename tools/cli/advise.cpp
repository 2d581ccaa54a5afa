#include <algorithm>

#include "schema/model/text.h"
#include "tools/cli/engine_answer.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/advice.h"
#include "tools/reports/advice_change.h"

namespace headroom {
namespace {

constexpr int64_t kAdviceWindowMs = 14 * kDayMs;

// Nothing for the format of a change.
std::optional<Output> AdviceOutputOf(const Arguments& arguments) {
  const std::vector<std::string> changes = ChangeFormats();
  if (std::ranges::count(changes, arguments.Text("format").value_or("")) > 0) return std::nullopt;
  return OutputOf(arguments, changes);
}

void AnswerAdvise(const Arguments& arguments, const Sink& sink) {
  const std::optional<Output> output = AdviceOutputOf(arguments);
  const AdvicePolicy policy = AdvicePolicyOf(arguments);
  const Selection selection = SelectionOf(arguments);
  Advice advice;
  WithFleet(arguments, kAdviceWindowMs, [&](Fleet& fleet, const Window& window) {
    advice = QueryAdvice(fleet, window, selection, policy);
    if (advice.workloads.empty()) fleet.notes.push_back(ExplainAbsence(fleet, selection));
  });
  RequireServable(arguments, advice.workloads.size());
  sink(output ? RenderAdvice(advice, *output)
              : RenderChange(advice, arguments.Text("format").value_or("")));
}

int RunAdvise(const Arguments& arguments) {
  // A wrong flag must not wait for the engine.
  std::ignore =
      std::tuple(AdviceOutputOf(arguments), AdvicePolicyOf(arguments), SelectionOf(arguments));
  WithEngineOrFiles(arguments, kAdviceWindowMs,
                    [](const Arguments& on_files) { AnswerAdvise(on_files, Print); });
  return 0;
}

}  // namespace

Command AdviseCommand() {
  return {"advise",
          "[URL] [NAME...]",
          "Right-sized limits and requests for each workload, backtested",
          {{"--format kubectl", "right-sized limits, ready to apply", kInProgramHelp},
           {"http://prometheus:9090", "from a fleet's Prometheus"}},
          Concatenate({QueryOptions("14d"),
                       {PolicyOption(),
                        FormatOption(", or the change to make: " + Join(ChangeFormats(), ", "))},
                       EngineOptions()}),
          RunAdvise,
          AnswerAdvise};
}

}  // namespace headroom
