#include "tools/cli/shared_options.h"
#include "tools/reports/post_mortem.h"

namespace headroom {
namespace {

void AnswerWhy(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  if (selection.names.size() != 1) {
    throw UsageError("why needs one container's name: `headroom events` shows what ended");
  }
  PostMortem report;
  WithFleet(arguments, 10 * kMinuteMs, [&](Fleet& fleet, const Window& window) {
    report = QueryPostMortem(fleet, window, selection);
  });
  size_t rows = report.other_runs.size();
  for (const RunHistory& run : report.history.runs) rows += run.points.size();
  RequireServable(arguments, rows);
  sink(RenderPostMortem(report, output));
}

}  // namespace

Command WhyCommand() {
  return {"why",
          "NAME",
          "A post-mortem of a container's latest abnormal ending, or else of now",
          {{"api", "why the container `api` died", kInProgramHelp}},
          Concatenate({QueryOptions("10m, up to the ending"), {FormatOption()}}),
          nullptr,
          AnswerWhy};
}

}  // namespace headroom
