#include "tools/reports/status.h"

#include "tools/cli/shared_options.h"
#include "tools/reports/yarn_status.h"

namespace headroom {
namespace {

std::string AnswerStatus(const Arguments& arguments) {
  const Output output = OutputOf(arguments, {"yarn"});
  const Selection selection = SelectionOf(arguments);
  Status status;
  WithFleet(arguments, 5 * kMinuteMs, [&](Fleet& fleet, const Window& window) {
    status = QueryStatus(fleet, window, selection);
  });
  RequireServable(arguments, status.containers.size());
  return output.format == Format::kYarn ? RenderYarnStatus(status) : RenderStatus(status, output);
}

}  // namespace

Command StatusCommand() {
  return {"status",
          "[NAME...]",
          "Each container's limits and use over a window, worst first",
          Concatenate({QueryOptions("5m"), {FormatOption(", or yarn for YARN's ContainerStatus")}}),
          nullptr,
          AnswerStatus};
}

}  // namespace headroom
