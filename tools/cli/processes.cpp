#include "tools/reports/processes.h"

#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

void AnswerProcesses(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  if (selection.names.empty())
    throw UsageError("processes needs a container's name: `headroom status` lists them");
  Plan plan;
  std::vector<RunProcesses> runs;
  WithFleet(arguments, 0, [&](Fleet& fleet, const Window& instant) {
    runs = QueryProcesses(fleet, instant.to_ms, selection);
    plan = PlanWithoutSamples(fleet, instant);
  });
  RequireServable(arguments, runs.size() * kMostProcessGroups);
  sink(RenderProcesses(plan, runs, output));
}

}  // namespace

Command ProcessesCommand() {
  return {"processes",
          "NAME...",
          "A container's largest processes, now or at an earlier time",
          {{"api --at 03:12", "what ran in it at that time"}},
          {DatabasesOption(), AtOption("The last list up to this time"), FilterOption(),
           FormatOption()},
          nullptr,
          AnswerProcesses};
}

}  // namespace headroom
