#include "tools/cli/shared_options.h"
#include "tools/reports/post_mortem.h"

namespace headroom {
namespace {

int RunWhy(const Arguments& arguments) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  if (selection.names.size() != 1) {
    throw UsageError("why needs one container's name: `headroom events` shows what ended");
  }
  PostMortem report;
  WithFleet(arguments, 10 * kMinuteMs, [&](Fleet& fleet, const Window& window) {
    report = QueryPostMortem(fleet, window, selection);
  });
  Print(RenderPostMortem(report, output));
  return 0;
}

}  // namespace

Command WhyCommand() {
  return {"why", "NAME", "A post-mortem of a container's latest abnormal ending, or else of now",
          Concatenate({QueryOptions("10m, up to the ending"), {FormatOption()}}), RunWhy};
}

}  // namespace headroom
