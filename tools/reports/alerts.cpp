#include "tools/reports/alerts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/endings.h"
#include "tools/reports/events.h"

namespace headroom {
namespace {

enum PluginStatus : uint8_t { kPluginOk, kPluginWarning, kPluginCritical, kPluginUnknown };

// An estimate is rounded to whole seconds, minutes or hours.
std::string Roughly(int64_t duration_ms) {
  const int64_t unit_ms = duration_ms >= 2 * kHourMs ? kHourMs : kMinuteMs;
  const int64_t step_ms = duration_ms < 2 * kMinuteMs ? kSecondMs : unit_ms;
  return FormatDuration(std::max(kSecondMs, FloorTo(duration_ms + (step_ms / 2), step_ms)));
}

// A forecast that has resolved is shown with its first figures, which say why it fired.
const AlertFigures& FiguresToShow(const Alert& alert) {
  const bool is_forecast =
      alert.kind == AlertKind::kMemoryLimitSoon || alert.kind == AlertKind::kNodeMemorySoon;
  return alert.is_resolved && is_forecast ? alert.first : alert.latest;
}

std::string DescribeKills(const Alert& alert, const std::string& why_options) {
  const Container& run = alert.container;
  const Window& span = alert.latest.span;
  const bool is_of_node = run.identity.container_id.empty();
  const RecordedEvent kill{span.to_ms, "oom_kill", run.node,
                           is_of_node ? nullptr : std::make_shared<const Container>(run),
                           alert.kill_json};
  std::string text =
      fmt::format("was hit by the OOM killer{}: {}.",
                  span.length_ms() > 0
                      ? fmt::format(" {} in {}. The last time", Counted(alert.latest.value, "time"),
                                    Roughly(span.length_ms()))
                      : "",
                  DescribeEvent(kill));
  if (is_of_node) return text;
  // Without a time, `why` looks at the run's end or at the present.
  const bool needs_time = alert.is_resolved && !run.ending.oom_killed;
  return fmt::format(
      "{} Run `headroom why {}{}{}`.", text, run.identity.container_id,
      needs_time ? " --at " + FormatUtc(CeilTo(span.to_ms + kMinuteMs, kSecondMs)) : "",
      why_options);
}

std::string DescribeGrowth(const Alert& alert) {
  const AlertFigures& figures = FiguresToShow(alert);
  const bool is_of_node = alert.kind == AlertKind::kNodeMemorySoon;
  const std::string limit = FormatValue(figures.limit, Unit::kBytes);
  if (!figures.time_left_ms)
    return fmt::format("is nearly out of memory: {} of {} is in use.", FormatBytes(figures.value),
                       limit);
  return fmt::format("{} {} {} in about {}: {} grew from {} to {} in {}.",
                     alert.is_resolved ? "was on course to" : "will",
                     is_of_node ? "fill its memory of" : "reach its memory limit of", limit,
                     Roughly(*figures.time_left_ms),
                     is_of_node ? "its use" : "memory without cache",
                     FormatBytes(figures.earlier_value), FormatBytes(figures.value),
                     Roughly(figures.span.length_ms()));
}

std::string DescribeTasks(const AlertFigures& figures) {
  return fmt::format("had {}{}{}.", Counted(figures.value, "task"),
                     figures.limit ? fmt::format(" of a limit of {:.0f}", *figures.limit) : "",
                     figures.forks_refused > 0 ? ", and the kernel has refused it " +
                                                     Counted(figures.forks_refused, "fork")
                                               : "");
}

std::string PredicateOf(const Alert& alert, const std::string& why_options) {
  const AlertFigures& figures = alert.latest;
  const std::string duration = Roughly(figures.span.length_ms());
  const std::string share = FormatValue(figures.value, Unit::kRatio);
  switch (alert.kind) {
    case AlertKind::kOomKill:
      return DescribeKills(alert, why_options);
    case AlertKind::kCrashLoop:
      return fmt::format("ended {} in {}. The last time: {}.", Counted(figures.value, "time"),
                         duration, DescribeEndingOrItsLack(alert.container.ending));
    case AlertKind::kMemoryLimitSoon:
    case AlertKind::kNodeMemorySoon:
      return DescribeGrowth(alert);
    case AlertKind::kThrottled:
      return fmt::format(
          "was throttled in {} of its CPU periods over {}{}.", share, duration,
          figures.limit ? ", at a CPU limit of " + FormatValue(figures.limit, Unit::kCores) : "");
    case AlertKind::kMemoryPressure:
      return fmt::format("waited for memory {} of the time over {}{}.", share, duration,
                         figures.limit ? ", at a limit of " + FormatBytes(*figures.limit) : "");
    case AlertKind::kPidsLimitSoon:
      return DescribeTasks(figures);
    case AlertKind::kRecorderStopped:
      break;
  }
  return fmt::format("{} recorded for {}, after its sample of {}.",
                     alert.is_resolved ? "was not" : "has not been", duration,
                     FormatLocal(figures.span.from_ms, "%F %T %Z"));
}

// Nagios takes all after a "|" for performance data.
std::string PluginLine(const std::string& text) {
  return ReplaceAll(Printable(text), "|", "\\x7c") + "\n";
}

}  // namespace

std::string DescribeTimeLeft(int64_t time_left_ms) { return "full in " + Roughly(time_left_ms); }

std::string DescribeAlert(const Alert& alert, const std::string& why_options) {
  const Container& container = alert.container;
  const std::string& name = container.identity.name;
  return fmt::format("{} {} {}", name.empty() ? "Node" : name + " on", container.node,
                     PredicateOf(alert, why_options));
}

Json AlertJson(const Alert& alert, const std::string& why_options) {
  const AlertKindInfo& info = Info(alert.kind);
  Json row{{"kind", info.name},
           {"severity", info.is_critical ? "critical" : "warning"},
           {"state", alert.is_resolved ? "resolved" : "firing"}};
  row.update(IdentityJson(alert.container));
  row["from"] = TimeJson(alert.from_ms);
  row["to"] = alert.is_resolved ? TimeJson(alert.until_ms) : Json();
  row["time_left_s"] = SecondsJson(FiguresToShow(alert).time_left_ms);
  row["text"] = DescribeAlert(alert, why_options);
  return row;
}

void WriteAlerts(const Plan& plan, const std::vector<Alert>& alerts, const std::string& why_options,
                 const Output& output, const Sink& sink) {
  if (output.format != Format::kTable) {
    DataWriter writer(WindowJson(plan), "alerts", AlertJson({}, ""), output.format, sink);
    for (const Alert& alert : alerts) writer.Add(AlertJson(alert, why_options));
    writer.Finish();
    return;
  }
  using enum Column::Kind;
  Table table{{{"FROM", kText}, {"LASTED"}, {"KIND", kText}, {"ALERT", kProse}}};
  for (const Alert& alert : alerts) {
    const Tone tone = Info(alert.kind).is_critical ? Tone::kAlarm : Tone::kWarning;
    table.rows.push_back(
        {FormatLocal(alert.from_ms),
         alert.is_resolved ? Cell(Roughly(alert.until_ms - alert.from_ms)) : Cell("firing", tone),
         Cell(Info(alert.kind).name, alert.is_resolved ? Tone::kPlain : tone),
         DescribeAlert(alert, why_options)});
  }
  const bool is_instant = plan.window.length_ms() == 0;
  const std::string none = is_instant ? "No alert is firing.\n" : "No alert fired.\n";
  sink((is_instant ? Paint("At " + FormatLocal(plan.window.to_ms, "%F %T %Z"), Tone::kQuiet,
                           output.style) +
                         "\n" + OmissionsHeading(plan.omissions, output.style)
                   : WindowHeading(plan, output.style)) +
       (alerts.empty() ? none : RenderTable(table, output.style)));
}

PluginAnswer AnswerAsPlugin(const Plan& plan, const std::vector<Alert>& alerts,
                            const std::string& why_options) {
  std::vector<Alert> worst_first = alerts;
  const auto critical = std::ranges::count_if(
      alerts, [](const Alert& alert) { return Info(alert.kind).is_critical; });
  std::ranges::stable_partition(worst_first,
                                [](const Alert& alert) { return Info(alert.kind).is_critical; });
  PluginStatus status = plan.omissions.files.empty() ? kPluginOk : kPluginUnknown;
  if (!alerts.empty()) status = critical > 0 ? kPluginCritical : kPluginWarning;

  std::vector<std::string> lines;
  lines.reserve(alerts.size());
  for (const Alert& alert : worst_first) lines.push_back(DescribeAlert(alert, why_options));
  std::ranges::move(DescribeOmissions({plan.omissions.files}), std::back_inserter(lines));
  if (lines.empty()) lines.emplace_back("no alerts");
  if (lines.size() > 1) lines.front() += fmt::format(" And {} more.", lines.size() - 1);
  std::string text =
      fmt::format("HEADROOM {}: ", std::array{"OK", "WARNING", "CRITICAL", "UNKNOWN"}.at(status));
  for (const std::string& line : lines) text += PluginLine(line);
  return {status, text};
}

PluginAnswer PluginFailure(const std::string& cause) {
  return {kPluginUnknown, "HEADROOM UNKNOWN: " + PluginLine(cause)};
}

}  // namespace headroom
