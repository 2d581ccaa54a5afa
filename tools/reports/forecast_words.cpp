#include "tools/reports/forecast_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/capacity_words.h"

namespace headroom {
namespace {

constexpr int64_t kRunsOutSoonMs = 30 * kDayMs;

std::string WhyNoDate(const Forecast& forecast, const std::string& goal,
                      const CapacityReport& report) {
  const int64_t needed_days = forecast.DaysNeededFor(0).value_or(forecast.needed_days.value_or(0));
  if (!forecast.is_proven) {
    return fmt::format(
        "There is no date, since these {} days do not show that such a line foretells better than "
        "\"no change\". That takes at least {} days of history.",
        forecast.days, needed_days);
  }
  if (!forecast.ceiling && !report.has_whole_nodes) {
    return "There is no date, since the filter leaves out others on the same nodes.";
  }
  if (!forecast.ceiling) {
    return "There is no date, since no node's size is known: give --node-memory and --node-vcores.";
  }
  const int64_t reach_days = std::min(kForecastReachFactor * forecast.days, kForecastHorizonDays);
  const std::string stays =
      fmt::format("It stays within {} for the next {} days", goal, reach_days);
  if (reach_days == kForecastHorizonDays) return stays + ".";
  return fmt::format("{}, which is as far as {} days of history tell. A date takes at least {}.",
                     stays, forecast.days, needed_days);
}

Sentence ForecastWords(const Forecast& forecast, Resource resource, const std::string& subject,
                       const std::string& ceiling, const CapacityReport& report) {
  const int64_t to_ms = report.plan.window.to_ms;
  const std::string start = ResourceTitle(resource) + " " + subject;
  if (forecast.trend == Forecast::Trend::kTooLittleData) {
    return {fmt::format("{}: no trend can be told from {} of data; that takes {}.", start,
                        Counted(static_cast<double>(forecast.days), "day"), kFewestTrendDays)};
  }
  const bool is_mean = std::min(forecast.peak_means_ms, report.plan.resolution_ms) >= kDayMs;
  const std::string_view level = is_mean ? "daily mean" : "daily peak";
  std::string peak = AmountWords(forecast.peak, resource);
  if (forecast.peak_means_ms > 0 && !is_mean) {
    peak += fmt::format(" (as a mean over {})", FormatDuration(forecast.peak_means_ms));
  }
  if (forecast.trend == Forecast::Trend::kNone) {
    return {fmt::format("{}: no trend in {} days; the {} is about {}.", start, forecast.days, level,
                        peak)};
  }
  const bool rising = forecast.trend == Forecast::Trend::kRising;
  const char* verb = forecast.is_proven ? "is rising" : "rose";
  const std::string pace =
      fmt::format("{} {} by {} a day, to a {} of {}", start, rising ? verb : "fell",
                  AmountWords(std::abs(forecast.per_day.value_or(0)), resource), level, peak);
  if (!rising) return {pace + "."};
  const std::string goal =
      fmt::format("the {} {}", AmountWords(forecast.ceiling, resource), ceiling);
  if (!forecast.runs_out_ms) return {pace + ". " + WhyNoDate(forecast, goal, report)};
  if (*forecast.runs_out_ms <= to_ms + kHourMs) {
    return {fmt::format("{}, and has reached {}.", pace, goal), Tone::kAlarm};
  }
  const auto day = [](std::optional<int64_t> unix_ms) {
    return unix_ms ? FormatLocal(*unix_ms, "%F") : "over three years away";
  };
  return {
      fmt::format("{}. It runs out of {} around {} (range {} to {}).", pace, goal,
                  day(forecast.runs_out_ms), day(forecast.earliest_ms), day(forecast.latest_ms)),
      *forecast.runs_out_ms < to_ms + kRunsOutSoonMs ? Tone::kAlarm : Tone::kWarning};
}

std::string PlacementWords(const NodesNeeded& needed, const Placement& placement,
                           const std::string& size) {
  constexpr size_t kMostNamed = 5;
  const std::string all = Counted(static_cast<double>(needed.containers), "container");
  const std::string nodes = Counted(static_cast<double>(placement.packing.nodes), "node") + size;
  if (placement.unplaced.empty()) return fmt::format("{} would fit on {}", all, nodes);
  const size_t named = std::min(kMostNamed, placement.unplaced.size());
  const size_t more = placement.unplaced.size() - named;
  return fmt::format("{} of {} would fit on {}. Too large for any node: {}{}",
                     needed.containers - placement.unplaced_containers, all, nodes,
                     Join(std::span(placement.unplaced).first(named), ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

Sentence UseForecastSentence(const CapacityReport& report, Resource resource) {
  return ForecastWords(report.outlook[resource].use_forecast, resource, "use", "installed", report);
}

Sentence AllocationForecastSentence(const CapacityReport& report, Resource resource) {
  const Forecast& forecast = report.outlook[resource].allocation_forecast;
  if (forecast.trend == Forecast::Trend::kTooLittleData) return {};
  return ForecastWords(forecast, resource, "allocation", "allocatable", report);
}

Sentence FirstFullNode(const CapacityReport& report) {
  Sentence sentence;
  int64_t first_ms = INT64_MAX;
  for (const CapacityNode& node : report.nodes) {
    for (const Resource resource : kResources) {
      const Forecast& forecast = node.forecast[resource];
      if (report.nodes.size() == 1 || forecast.runs_out_ms.value_or(INT64_MAX) >= first_ms)
        continue;
      first_ms = forecast.runs_out_ms.value_or(INT64_MAX);
      sentence = ForecastWords(forecast, resource, "use on " + node.node, "that it has", report);
    }
  }
  return sentence;
}

std::string PackingSentence(const NodesNeeded& needed) {
  std::vector<std::string> size;
  for (const Resource resource : kResources) {
    if (needed.node_size[resource])
      size.push_back(AmountWords(needed.node_size[resource], resource));
  }
  return fmt::format("With the advised requests, {}. With today's, {}.",
                     PlacementWords(needed, needed.advised, " of " + Join(size, " and ")),
                     PlacementWords(needed, needed.allocated, ""));
}

}  // namespace headroom
