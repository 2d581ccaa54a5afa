#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "schema/model/quantity.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/comparison.h"

namespace headroom {
namespace {

// Apart from 1, so that a pipeline can tell a rise from a failure to compare.
constexpr int kRoseStatus = 3;

std::optional<double> AllowedRiseOf(const Arguments& arguments) {
  std::optional<std::string> text = arguments.Text("fail-above");
  if (!text) return std::nullopt;
  if (text->ends_with('%')) text->pop_back();
  const std::optional<double> percent = ParseNumber(*text);
  if (!percent) arguments.Reject("fail-above", "a percentage, such as 10%");
  return *percent / 100;
}

CompareRequest CompareRequestOf(const Arguments& arguments) {
  const int64_t now_ms = SystemClock().Now().unix_ms;
  CompareRequest request{arguments.Text("by").value_or(""), arguments.Text("before"),
                         arguments.Text("after"), arguments.TimeMs("split", now_ms),
                         arguments.TimeMs("baseline-at", now_ms)};
  const std::array ways{request.before || request.after, request.split_ms.has_value(),
                        request.baseline_end_ms.has_value()};
  if (std::ranges::count(ways, true) > 1) {
    throw UsageError(
        "--before and --after, --split and --baseline-at each choose the sides: give one");
  }
  return request;
}

Comparisons AnswerCompare(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  if (selection.names.empty()) {
    throw UsageError("compare needs a workload's name: `headroom advise` lists them");
  }
  const CompareRequest request = CompareRequestOf(arguments);
  Comparisons answer;
  WithFleet(arguments, request.baseline_end_ms ? kDayMs : 30 * kDayMs,
            [&](Fleet& fleet, const Window& window) {
              answer = QueryComparisons(fleet, window, selection, request);
            });
  RequireServable(arguments, answer.workloads.size());
  sink(RenderComparisons(answer, output));
  return answer;
}

int RunCompare(const Arguments& arguments) {
  const std::optional<double> allowed_ratio = AllowedRiseOf(arguments);
  const Comparisons answer = AnswerCompare(arguments, Print);
  if (!allowed_ratio) return 0;
  int status = 0;
  for (const Comparison& each : answer.workloads) {
    if (!each.RoseByMoreThan(*allowed_ratio)) continue;
    Log(each.has_new_kills()
            ? fmt::format("{} was OOM-killed, and was not before", each.workload.Title())
            : fmt::format("{} uses over {:g}% more than before", each.workload.Title(),
                          100 * *allowed_ratio));
    status = kRoseStatus;
  }
  return status;
}

}  // namespace

Command CompareCommand() {
  return {
      "compare",
      "NAME...",
      "Whether a workload uses more after a release, or in another window",
      {{"api", "its latest release against the one before"}},
      Concatenate(
          {QueryOptions("30d, or 1d with --baseline-at"),
           {{"before", "IMAGE", "The earlier image or its tag (default: the last but one)"},
            {"after", "IMAGE", "The later one (default: the last)"},
            {"by", "KEY", "Tell releases by this label, such as version, in place of the image"},
            {"split", "TIME", "Compare the parts of the window before and after this time"},
            {"baseline-at", "TIME", "Compare the window with one as long that ends at this time"},
            {"fail-above", "PERCENT",
             "Exit with 3 if memory or CPU rose by more than this and than its own spread"},
            FormatOption()}}),
      RunCompare,
      AnswerCompare};
}

}  // namespace headroom
