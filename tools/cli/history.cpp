#include "tools/reports/history.h"

#include <fmt/core.h>

#include <array>

#include "queries/pod_traffic.h"
#include "schema/model/text.h"
#include "tools/cli/shared_options.h"
#include "tools/render/plot.h"

namespace headroom {
namespace {

std::vector<Metric> MetricsAskedFor(const Arguments& arguments) {
  std::vector<Metric> metrics;
  for (const std::string& list : arguments.All("metric")) {
    for (std::string_view rest = list; !rest.empty();) {
      const std::string_view name = Trim(TakeUntil(rest, ','));
      if (const std::optional<Metric> metric = FindMetric(Subject::kContainer, name)) {
        metrics.push_back(*metric);
        continue;
      }
      std::vector<std::string> names;
      for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
        if (!info.name.empty()) names.emplace_back(info.name);
      }
      const std::vector<std::string> nearest = NearestWords(name, names);
      throw UsageError(fmt::format("there is no metric '{}': try {}", name,
                                   Join(nearest.empty() ? names : nearest, ", ")));
    }
  }
  return metrics.empty() ? std::vector{Metric::kCpu, Metric::kMemory} : metrics;
}

// Raw samples, unless a plot's columns are so wide that rollups will do.
int64_t DefaultStepMs(const Window& window, const Output& output) {
  if (output.format != Format::kTable) return 0;
  const int64_t column_ms = window.length_ms() / static_cast<int64_t>(PlotColumns(output.style));
  for (const Tier tier : {Tier::kDay, Tier::kHour, Tier::kFiveMinutes}) {
    if (column_ms >= SpanMs(tier)) return SpanMs(tier);
  }
  return 0;
}

void AnswerHistory(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const Selection selection = SelectionOf(arguments);
  if (selection.names.empty() && selection.filters.empty()) {
    throw UsageError("history needs a container's name: `headroom status` lists them");
  }
  const std::vector<Metric> metrics = MetricsAskedFor(arguments);
  const std::optional<int64_t> step_ms = arguments.DurationMs("step");
  History history;
  WithFleet(arguments, kHourMs, [&](Fleet& fleet, const Window& window) {
    HistoryRequest request{metrics, step_ms.value_or(DefaultStepMs(window, output))};
    if (arguments.is_overdue) request.most_points = kMostServedRows;
    history = step_ms ? QueryHistory(fleet, window, selection, request)
                      : QueryFinestHistory(fleet, window, selection, request);
    if (output.format == Format::kTable) HidePauses(history.runs);
    LendPodTraffic(fleet, window, request, history);
  });
  WriteHistory(history, output, sink);
}

}  // namespace

Command HistoryCommand() {
  return {
      "history",
      "NAME...",
      "A container's use over time, plotted with its limit",
      {{"api --window 6h", "its use, step by step"}},
      Concatenate({QueryOptions("1h"),
                   {{"metric", "NAME", "What to show (default: cpu_cores and memory_bytes)", true},
                    {"step", "DURATION", "One point for this much time (default: each sample)"},
                    FormatOption()}}),
      nullptr,
      AnswerHistory};
}

}  // namespace headroom
