#include "tools/reports/events.h"

#include <algorithm>

#include "schema/model/text.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

std::vector<std::string> EventKinds() {
  return {"start", "exit",       "resize",      "oom_kill",      "over_limit",  "within_limit",
          "gap",   "clock_step", "node_resize", "storage_error", "corrupt_file"};
}

void AnswerEvents(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  const std::vector<std::string> kinds = arguments.All("kind");
  const std::vector<std::string> known = EventKinds();
  for (const std::string& kind : kinds) {
    if (std::ranges::find(known, kind) != known.end()) continue;
    throw UsageError("there is no kind '" + kind + "': try " + Join(known, ", "));
  }
  Plan plan;
  std::vector<RecordedEvent> events;
  WithFleet(arguments, kDayMs, [&](Fleet& fleet, const Window& window) {
    plan = PlanWithoutSamples(fleet, window);
    events = QueryEvents(fleet, window, selection, kinds);
    if (events.empty())
      fleet.notes.emplace_back("no events in this window; --window 30d looks further");
  });
  RequireServable(arguments, events.size());
  WriteEvents(plan, events, output, sink);
}

}  // namespace

Command EventsCommand() {
  return {
      "events",
      "[NAME...]",
      "Starts, exits, resizes, OOM kills, gaps and clock steps",
      {{"--window 1d", "starts, exits, kills and resizes"}},
      Concatenate({QueryOptions("24h"),
                   {{"kind", "KIND", "Only " + Join(EventKinds(), ", "), true}, FormatOption()}}),
      nullptr,
      AnswerEvents};
}

}  // namespace headroom
