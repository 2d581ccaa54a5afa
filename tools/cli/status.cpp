#include "tools/reports/status.h"

#include "queries/alerts/alerts.h"
#include "queries/pod_traffic.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/yarn_status.h"

namespace headroom {
namespace {

// About 80 MiB. A longer answer is streamed, which reads the window twice.
constexpr size_t kMostHeldRuns = 12'000;

void AnswerStatus(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments, {"yarn"});
  const Selection selection = SelectionOf(arguments);
  const bool lends_traffic = output.format != Format::kTable && !selection.names.empty();
  Status status;
  const auto open_files =
      WithFleet(arguments, 5 * kMinuteMs, [&](Fleet& fleet, const Window& window) {
        status = QueryStatus(fleet, window, selection, lends_traffic ? SIZE_MAX : kMostHeldRuns);
        AddTimeLeft(fleet, status);
        if (lends_traffic) LendPodTraffic(fleet, window, status);
      });
  if (!status.stream) open_files->CloseFiles();
  RequireServable(arguments, status.count);
  output.format == Format::kYarn ? WriteYarnStatus(status, sink)
                                 : WriteStatus(status, output, sink);
}

}  // namespace

Command StatusCommand() {
  return {"status",
          "[NAME...]",
          "Each container's limits and use over a window, worst first",
          {{"", "each container's use against its limits", kInProgramHelp},
           {"'shop/*' --window 1d --format json", "some containers, for a script"}},
          Concatenate({QueryOptions("5m"), {FormatOption(", or yarn for YARN's ContainerStatus")}}),
          nullptr,
          AnswerStatus};
}

}  // namespace headroom
