#include "queries/alerts/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int64_t kLongestRuleMs = kDayMs;

[[noreturn]] void RejectRule(const std::string& text, const std::string& reason) {
  throw UsageError(fmt::format("the alert rule '{}' {}", text, reason));
}

std::optional<AlertKind> KindOfRule(const std::string& text, const std::string& word) {
  const std::string name = ReplaceAll(ToLower(word), "-", "_");
  if (name == "all") return std::nullopt;
  std::vector<std::string> names;
  for (const AlertKindInfo& info : AlertKinds()) {
    if (info.name == name) return info.kind;
    names.emplace_back(info.name);
  }
  RejectRule(text, fmt::format("must begin with all or a kind: {}", Join(names, ", ")));
}

std::string SettingsTaken(const AlertSettings& defaults) {
  return fmt::format("on, off{}{}{}{}", defaults.above_ratio > 0 ? ", above=PERCENT%" : "",
                     defaults.for_ms > 0 ? ", for=DURATION" : "",
                     defaults.within_ms > 0 ? ", within=DURATION" : "",
                     defaults.count > 0 ? ", count=N" : "");
}

void ChangeSetting(const std::string& text, const std::string& word, const AlertSettings& defaults,
                   AlertSettings& changes) {
  std::string_view value = word;
  const std::string key = ToLower(TakeUntil(value, '='));
  if (value.empty() && (key == "on" || key == "off")) {
    changes.is_on = key == "on";
  } else if (key == "above" && defaults.above_ratio > 0) {
    const double percent =
        value.ends_with('%') ? ParseNumber(value.substr(0, value.size() - 1)).value_or(0) : 0;
    if (percent <= 0 || percent > 100)
      RejectRule(text, "needs a percentage up to 100, as in above=90%");
    changes.above_ratio = percent / 100;
  } else if ((key == "for" && defaults.for_ms > 0) || (key == "within" && defaults.within_ms > 0)) {
    const int64_t duration_ms = ParseDurationMs(value).value_or(0);
    if (duration_ms < kSecondMs || duration_ms > kLongestRuleMs)
      RejectRule(text, fmt::format("needs a duration from 1s to 1d, as in {}=10m", key));
    (key == "for" ? changes.for_ms : changes.within_ms) = duration_ms;
  } else if (key == "count" && defaults.count > 0) {
    const double count = ParseNumber(value).value_or(0);
    if (count < 1 || count > 1e6 || count != std::trunc(count))
      RejectRule(text, "needs a whole number, as in count=5");
    changes.count = static_cast<int64_t>(count);
  } else {
    RejectRule(text, fmt::format("has '{}', but takes only {}, and then `where KEY=VALUE`", word,
                                 SettingsTaken(defaults)));
  }
}

}  // namespace

std::span<const AlertKindInfo> AlertKinds() {
  using enum AlertKind;
  constexpr AlertSettings kGrowth{
      .above_ratio = 0.8, .for_ms = 20 * kSecondMs, .within_ms = 6 * kHourMs};
  static constexpr auto kKinds = std::to_array<AlertKindInfo>({
      {kOomKill, "oom_kill", true, {.within_ms = 10 * kMinuteMs}},
      {kCrashLoop, "crash_loop", true, {.within_ms = 15 * kMinuteMs, .count = 3}},
      {kMemoryLimitSoon, "memory_limit_soon", true, kGrowth},
      {kThrottled, "throttled", false, {.above_ratio = 0.25, .for_ms = 5 * kMinuteMs}},
      {kMemoryPressure, "memory_pressure", false, {.above_ratio = 0.2, .for_ms = kMinuteMs}},
      {kPidsLimitSoon, "pids_limit_soon", false, {.above_ratio = 0.8}},
      {kNodeMemorySoon, "node_memory_soon", true, kGrowth},
      {kRecorderStopped, "recorder_stopped", true, {.for_ms = kMinuteMs}},
  });
  return kKinds;
}

AlertRules::AlertRules(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) rules_.push_back(Parse(text));
}

AlertRules::Rule AlertRules::Parse(const std::string& text) {
  std::istringstream words(text);
  std::string word;
  words >> word;
  Rule rule{KindOfRule(text, word)};
  const AlertSettings defaults = rule.kind ? Info(*rule.kind).defaults : AlertSettings{};
  bool changes_something = false;
  while (words >> word && ToLower(word) != "where") {
    ChangeSetting(text, word, defaults, rule.changes);
    changes_something = true;
  }
  if (!changes_something)
    RejectRule(text, "changes nothing: add one of " + SettingsTaken(defaults));
  const bool has_where = !words.fail();
  for (std::string key, value; std::getline(words >> std::ws, key, '=');) {
    if (!(words >> std::quoted(value)) || key.empty() ||
        key.find_first_of(" \t") != std::string::npos) {
      RejectRule(text, "must end in KEY=VALUE pairs, as in `where name=web-* node=db1`");
    }
    rule.selection.filters.emplace_back(key, value);
  }
  if (has_where && rule.selection.filters.empty())
    RejectRule(text, "needs KEY=VALUE after `where`");
  return rule;
}

AlertSettings AlertRules::For(AlertKind kind, const Container& container) const {
  AlertSettings settings = Info(kind).defaults;
  for (const auto& [of_kind, changes, selection] : rules_) {
    if (of_kind.value_or(kind) != kind || !selection.Passes(container)) continue;
    settings.is_on = changes.is_on;
    if (changes.above_ratio > 0) settings.above_ratio = changes.above_ratio;
    for (const auto setting :
         {&AlertSettings::for_ms, &AlertSettings::within_ms, &AlertSettings::count}) {
      if (changes.*setting > 0) settings.*setting = changes.*setting;
    }
  }
  return settings;
}

AlertSettings AlertRules::Widest(AlertKind kind) const {
  AlertSettings widest = Info(kind).defaults;
  for (const auto& [of_kind, changes, selection] : rules_) {
    if (of_kind != kind) continue;
    if (changes.above_ratio > 0)
      widest.above_ratio = std::min(widest.above_ratio, changes.above_ratio);
    widest.for_ms = std::max(widest.for_ms, changes.for_ms);
    widest.within_ms = std::max(widest.within_ms, changes.within_ms);
  }
  return widest;
}

}  // namespace headroom
