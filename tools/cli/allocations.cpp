#include "tools/cli/shared_options.h"
#include "tools/reports/ledger.h"

namespace headroom {
namespace {

void AnswerAllocations(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  const MaybeAmounts prices = PricesOf(arguments);
  Ledger ledger;
  WithFleet(arguments, 0, [&](Fleet& fleet, const Window& window) {
    ledger = QueryLedger(fleet, window, selection, arguments.Text("by").value_or(""));
    if (HasPrices(prices) && window.length_ms() == 0) {
      fleet.notes.emplace_back("an instant has no cost: give --window for the prices to count");
    }
  });
  sink(RenderLedger(ledger, prices, output));
}

}  // namespace

Command AllocationsCommand() {
  return {"allocations",
          "",
          "Allocated and available memory and vcores; over a window, the chargeback",
          {{"", "what is free now"}, {"--window 30d --by namespace", "a month's chargeback"}},
          Concatenate({QueryOptions("none: one instant"),
                       PriceOptions(),
                       {{"by", "KEY",
                         "Group by node, partition, runtime, workload or a label such as queue"},
                        FormatOption()}}),
          nullptr,
          AnswerAllocations};
}

}  // namespace headroom
