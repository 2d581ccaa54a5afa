#include "tools/reports/alerts.h"

#include <fmt/core.h>

#include "recorder/os/clock.h"
#include "recorder/os/signals.h"
#include "schema/model/text.h"
#include "tools/cli/alerting_options.h"
#include "tools/cli/shared_options.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

struct FoundAlerts {
  Plan plan;
  std::vector<Alert> alerts;
};

FoundAlerts FindAlerts(const Arguments& arguments) {
  const AlertRules rules(arguments.All("alert"));
  const bool is_of_now = !arguments.Has("at") && !arguments.Has("until");
  FoundAlerts found;
  WithFleet(arguments, 0, [&](Fleet& fleet, const Window& window) {
    AlertScan scan(rules, SelectionOf(arguments));
    scan.Advance(fleet, window);
    found = {PlanWithoutSamples(fleet, window),
             scan.Alerts(window.from_ms, is_of_now ? SystemClock().Now().unix_ms : window.to_ms)};
    if (window.length_ms() == 0) {
      std::erase_if(found.alerts, [](const Alert& alert) { return alert.is_resolved; });
    } else {
      found.plan.resolution_ms = PlanWindow(fleet, window, {}).resolution_ms;
    }
  });
  return found;
}

int RunAsPlugin(const Arguments& arguments) {
  PluginAnswer answer;
  try {
    const auto [plan, alerts] = FindAlerts(arguments);
    answer = AnswerAsPlugin(plan, alerts, WhyOptionsOf(arguments));
  } catch (const std::exception& failure) {
    answer = PluginFailure(failure.what());
  }
  Print(answer.text);
  return answer.exit_status;
}

std::string FollowedLine(const Notice& notice, bool of_end, const CsvColumns& columns,
                         Format format) {
  const Json message = notice.Message(of_end);
  if (format == Format::kJson) return DumpJson(message) + "\n";
  if (format == Format::kCsv) return columns.Line(message);
  return fmt::format("{}  {:8}  {:17}  {}\n",
                     FormatLocal(of_end ? notice.to_ms.value_or(0) : notice.from_ms),
                     message.at("state").get<std::string>(), message.at("kind").get<std::string>(),
                     Printable(message.at("text").get<std::string>()));
}

int FollowAlerts(const Arguments& arguments) {
  if (arguments.Has("at") || arguments.Has("until") || arguments.Has("plugin")) {
    throw UsageError("--follow has no end, so it does not go with --at, --until or --plugin");
  }
  const Format format = OutputOf(arguments).format;
  const AlertRules rules(arguments.All("alert"));
  // A container of that name may be yet to come.
  Selection selection{.filters = arguments.Pairs("filter")};
  for (const std::string& name : arguments.operands) selection.filters.emplace_back("name", name);
  std::optional<int64_t> since_ms;
  WithFleet(arguments, 0, [&](Fleet& /*fleet*/, const Window& window) {
    if (window.length_ms() > 0) since_ms = window.from_ms;
  });

  const Signals signals{SIGTERM, SIGINT};
  AlertFollower follower(DatabasesOf(arguments), rules, selection, since_ms);
  Notices notices(":memory:");
  const CsvColumns columns(AlertJson({}, ""));
  if (format == Format::kCsv) Print(columns.Header());
  do {
    const int64_t now_ms = SystemClock().Now().unix_ms;
    notices.Update(follower.Poll(now_ms), WhyOptionsOf(arguments), now_ms);
    for (auto& [id, notice] : notices.all()) {
      using enum Notice::Told;
      if (notice.told == kNothing) Print(FollowedLine(notice, false, columns, format));
      if (notice.told != kEnd && notice.to_ms) Print(FollowedLine(notice, true, columns, format));
      notices.MarkTold(notice, notice.to_ms ? kEnd : kStart);
    }
  } while (!signals.Wait(kAlertPollMs * 1000));
  return 0;
}

void AnswerAlerts(const Arguments& arguments, const Sink& sink) {
  const Output output = OutputOf(arguments);
  const auto [plan, alerts] = FindAlerts(arguments);
  RequireServable(arguments, alerts.size());
  WriteAlerts(plan, alerts, WhyOptionsOf(arguments), output, sink);
}

int RunAlerts(const Arguments& arguments) {
  if (arguments.Has("follow")) return FollowAlerts(arguments);
  if (arguments.Has("plugin")) return RunAsPlugin(arguments);
  AnswerAlerts(arguments, Print);
  return 0;
}

}  // namespace

Command AlertsCommand() {
  return {"alerts",
          "[NAME...]",
          "The alerts that are firing, or with a window those that fired",
          {{"", "what is firing now"}, {"--window 30d", "what would have fired last month"}},
          Concatenate(
              {QueryOptions("none: what is firing"),
               {AlertRuleOption(),
                {"follow", "", "Print each alert as it starts and as it resolves, until stopped"},
                {"plugin", "",
                 "Answer as a monitoring plug-in: exit 0 if OK, 1 on a warning, 2 if critical, 3 "
                 "if unknown"},
                FormatOption()}}),
          RunAlerts,
          AnswerAlerts};
}

}  // namespace headroom
