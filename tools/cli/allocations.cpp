#include "tools/cli/shared_options.h"
#include "tools/reports/ledger.h"

namespace headroom {
namespace {

std::string AnswerAllocations(const Arguments& arguments) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  Ledger ledger;
  WithFleet(arguments, 0, [&](Fleet& fleet, const Window& window) {
    ledger = QueryLedger(fleet, window, selection, arguments.Text("by").value_or(""));
  });
  return RenderLedger(ledger, output);
}

}  // namespace

Command AllocationsCommand() {
  return {"allocations",
          "",
          "Allocated and available memory and vcores; over a window, the chargeback",
          Concatenate({QueryOptions("none: one instant"),
                       {{"by", "KEY",
                         "Group by node, partition, runtime, workload or a label such as queue"},
                        FormatOption()}}),
          nullptr,
          AnswerAllocations};
}

}  // namespace headroom
