#include "queries/alerts/deaths.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <nlohmann/json.hpp>

#include "schema/model/json.h"

namespace headroom {
namespace {

// A supervisor restarts within this time, and a timer seldom does.
constexpr int64_t kPromptRestartMs = 15 * kSecondMs;

bool IsRestartOf(const Container& earlier, const Container& later) {
  return std::abs(later.identity.started_ms.value_or(0) - earlier.ended_ms.value_or(0)) <=
         kPromptRestartMs;
}

// Goes on with the last alert from `first` on, or begins one. The alert is about the latest run.
Alert& FireFor(std::vector<Alert>& alerts, size_t first, AlertKind kind, const Container& container,
               const AlertFigures& figures, int64_t lasts_ms) {
  const int64_t at_ms = figures.span.to_ms;
  if (alerts.size() == first || alerts.back().until_ms < at_ms)
    alerts.push_back({{at_ms, at_ms, figures}, kind});
  Alert& alert = alerts.back();
  alert.until_ms = at_ms + lasts_ms;
  alert.container = container;
  return alert;
}

}  // namespace

void DeathLog::Add(const RecordedEvent& event) {
  const Container container = event.container ? *event.container : Container{.node = event.node};
  const bool is_kill = event.kind == "oom_kill";
  if (!is_kill && container.identity.is_pause()) return;
  OfOneName& deaths = by_name_[{event.node, container.identity.name}];
  (is_kill ? deaths.kills : deaths.exits)[{event.unix_ms, container.identity.container_id}] = {
      container, is_kill ? event.detail_json : ""};
}

void DeathLog::AddKillAlerts(const Deaths& kills, const AlertRules& rules,
                             std::vector<Alert>& alerts) {
  const size_t first = alerts.size();
  for (const auto& [key, kill] : kills) {
    const AlertSettings settings = rules.For(AlertKind::kOomKill, kill.container);
    if (!settings.is_on) continue;
    const Json detail = Json::parse(kill.detail_json, nullptr, false);
    const Json count = detail.is_object() ? detail.value("kills", Json()) : Json();
    const AlertFigures figures{{key.first, key.first}, count.is_number() ? count.get<double>() : 1};
    Alert& alert =
        FireFor(alerts, first, AlertKind::kOomKill, kill.container, figures, settings.within_ms);
    alert.latest = {{alert.from_ms, key.first}, alert.latest.value + figures.value};
    alert.kill_json = kill.detail_json;
  }
}

void DeathLog::AddLoopAlerts(const Deaths& exits, const AlertRules& rules,
                             std::vector<Alert>& alerts) {
  using enum EndReason;
  const size_t first = alerts.size();
  std::deque<int64_t> crashes_ms;
  for (auto exit = exits.begin(); exit != exits.end(); ++exit) {
    const Container& run = exit->second.container;
    const EndReason reason = run.ending.reason();
    // systemd tells no exit code, but its restarts are prompt. The kubelet restarts even a success.
    const bool is_in_a_chain =
        (exit != exits.begin() && IsRestartOf(std::prev(exit)->second.container, run)) ||
        (std::next(exit) != exits.end() && IsRestartOf(run, std::next(exit)->second.container));
    const bool is_crash =
        reason == kFailed || reason == kOomKilled || (reason == kUnknown && is_in_a_chain) ||
        ((reason == kUnknown || reason == kCompleted) && run.identity.restart_count > 0);
    const AlertSettings settings = rules.For(AlertKind::kCrashLoop, run);
    if (!is_crash || !settings.is_on) continue;
    const int64_t at_ms = exit->first.first;
    crashes_ms.push_back(at_ms);
    while (crashes_ms.front() < at_ms - settings.within_ms) crashes_ms.pop_front();
    if (std::ssize(crashes_ms) < settings.count) continue;
    const AlertFigures figures{{crashes_ms.front(), at_ms}, static_cast<double>(crashes_ms.size())};
    Alert& alert = FireFor(alerts, first, AlertKind::kCrashLoop, run, figures, settings.within_ms);
    alert.latest = {{alert.first.span.from_ms, at_ms},
                    std::max(alert.latest.value + 1, figures.value)};
  }
}

void DeathLog::AddAlerts(const AlertRules& rules, std::vector<Alert>& alerts) const {
  for (const auto& [name, deaths] : by_name_) {
    AddKillAlerts(deaths.kills, rules, alerts);
    AddLoopAlerts(deaths.exits, rules, alerts);
  }
}

void DeathLog::Forget(int64_t quiet_ms, int64_t oldest_ms) {
  for (auto& [name, of_name] : by_name_) {
    for (Deaths* deaths : {&of_name.kills, &of_name.exits}) {
      const bool is_quiet = deaths->empty() || deaths->rbegin()->first.first <= quiet_ms;
      deaths->erase(deaths->begin(),
                    is_quiet ? deaths->end() : deaths->lower_bound({oldest_ms, ""}));
    }
  }
  std::erase_if(by_name_, [](const auto& entry) {
    return entry.second.kills.empty() && entry.second.exits.empty();
  });
}

}  // namespace headroom
