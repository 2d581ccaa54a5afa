#include "tools/reports/node.h"

#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

void AnswerNode(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  for (const auto& [key, value] : selection.filters) {
    if (key != "node" && key != "partition") arguments.Reject("filter", "node= or partition= here");
  }
  Nodes nodes;
  WithFleet(arguments, 5 * kMinuteMs, [&](Fleet& fleet, const Window& window) {
    nodes = QueryNodes(fleet, window, selection);
  });
  sink(RenderNodes(nodes, output));
}

}  // namespace

Command NodeCommand() {
  return {"node",
          "[NODE...]",
          "Each machine's capacity, allocation and use over a window",
          {{"--window 1d", "the machine over the last day"}},
          Concatenate({QueryOptions("5m"), {FormatOption()}}),
          nullptr,
          AnswerNode};
}

}  // namespace headroom
