#include "tools/reports/capacity_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

constexpr int64_t kRunsOutSoonMs = 30 * kDayMs;
constexpr double kGoodCoverage = 0.9;

std::string ResourceNoun(Resource resource) {
  return resource == Resource::kMemory ? "memory" : "CPU";
}

std::string AmountWords(std::optional<double> amount, Resource resource) {
  const std::string unit = amount == 1 ? " core" : " cores";
  return FormatValue(amount, UnitOf(resource)) + (resource == Resource::kCpu ? unit : "");
}

std::string ShareWords(std::optional<double> ratio) { return FormatValue(ratio, Unit::kRatio); }

std::string CountWords(int64_t count, const std::string& noun) {
  return Counted(static_cast<double>(count), noun);
}

std::string WithThousands(std::string digits) {
  for (size_t at = std::min(digits.find('.'), digits.size()); at > 3; at -= 3) {
    digits.insert(at - 3, 1, ',');
  }
  return digits;
}

Sentence ForecastWords(const Forecast& forecast, Resource resource, const std::string& subject,
                       const std::string& ceiling, const CapacityReport& report) {
  const int64_t to_ms = report.plan.window.to_ms;
  // With one step a day, the peak within it is not known.
  const std::string_view level = report.grid.step_ms < kDayMs ? "daily peak" : "daily mean";
  const std::string start = ResourceTitle(resource) + " " + subject;
  if (forecast.trend == Forecast::Trend::kTooLittleData) {
    return {fmt::format("{}: no trend can be told from {} of data; that takes {}.", start,
                        CountWords(forecast.days, "day"), kFewestTrendDays)};
  }
  if (forecast.trend == Forecast::Trend::kNone) {
    return {fmt::format("{}: no trend in {} days; the {} is about {}.", start, forecast.days, level,
                        AmountWords(forecast.level, resource))};
  }
  const bool rising = forecast.trend == Forecast::Trend::kRising;
  const std::string pace =
      fmt::format("{} is {} by {} a day, to a {} of {}", start, rising ? "rising" : "falling",
                  AmountWords(std::abs(forecast.per_day.value_or(0)), resource), level,
                  AmountWords(forecast.level, resource));
  if (!rising) return {pace + ", so it does not run out."};
  if (!forecast.ceiling) return {pace + "; with no capacity known, there is no date."};
  const std::string goal =
      fmt::format("the {} {}", AmountWords(forecast.ceiling, resource), ceiling);
  if (!forecast.runs_out_ms)
    return {fmt::format("{}; it stays within {} for over three years.", pace, goal)};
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

Sentence RiskFinding(const CapacityReport& report) {
  if (report.risks.empty()) return {"No container is at risk."};
  const Risk& worst = report.risks.front();
  if (report.risks.size() == 1) {
    return {fmt::format("One container is at risk, {}: {}.", worst.name, DescribeRisk(worst)),
            RiskTone(worst)};
  }
  std::vector<std::string> kinds;
  const auto count = [&](auto member, const char* what) {
    const auto found = std::ranges::count_if(
        report.risks, [&](const Risk& risk) { return (risk.*member).has_value(); });
    if (found > 0) kinds.push_back(fmt::format("{} {}", found, what));
  };
  count(&Risk::oom_kills, "OOM-killed");
  count(&Risk::restarts, "restarting");
  count(&Risk::memory_used_ratio, "near or over the memory limit");
  count(&Risk::growth, "growing steadily");
  count(&Risk::cpu_throttled_ratio, "throttled");
  count(&Risk::cpu_pinned_ratio, "near the CPU limit");
  return {fmt::format("{} containers are at risk: {}. The worst is {}: {}.", report.risks.size(),
                      Join(kinds, ", "), worst.name, DescribeRisk(worst)),
          RiskTone(worst)};
}

// The fleet may have room while one of its nodes has none.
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

}  // namespace

std::string ResourceTitle(Resource resource) {
  return resource == Resource::kMemory ? "Memory" : "CPU";
}

Unit UnitOf(Resource resource) { return Info(UseMetric(resource)).unit; }

std::string FormatFigure(std::optional<double> number) {
  const std::string text = FormatValue(number, Unit::kNumber);
  return number >= 1000 ? WithThousands(text) : text;
}

std::string FormatMoney(std::optional<double> cost) {
  return cost ? WithThousands(fmt::format("{:.2f}", *cost)) : "?";
}

std::string WasteSentence(const CapacityReport& report) {
  std::vector<std::string> parts;
  for (const Resource resource : kResources) {
    const Spend& spend = report.total.spend[resource];
    if (!spend.wasted_hours || spend.allocated_hours == 0) continue;
    parts.push_back(fmt::format("{} of the allocated {} ({} {}-hours)",
                                ShareWords(RatioIfKnown(spend.wasted_hours, spend.allocated_hours)),
                                ResourceNoun(resource), FormatFigure(spend.wasted_hours),
                                resource == Resource::kMemory ? "GiB" : "core"));
  }
  if (parts.empty()) return "Nothing is allocated to any container, so waste cannot be told.";
  std::string text = Join(parts, " and ") + " went unused";
  if (report.total.wasted_cost) {
    text += ", at a cost of " + FormatMoney(report.total.wasted_cost);
    const MaybeAmounts& prices = report.request.prices;
    if (parts.size() > 1 && !(prices.memory && prices.cpu)) {
      text += prices.cpu ? " for the CPU alone" : " for the memory alone";
    }
  }
  if (report.workloads.size() > 1) {
    text += fmt::format(". Workload {} wastes most", report.workloads.front().line.key);
  }
  return text + ".";
}

std::string AdviceSentence(const CapacityReport& report) {
  std::vector<std::string> parts;
  for (const Resource resource : kResources) {
    if (const std::optional<double> freed = report.freed[resource]; freed && *freed != 0) {
      parts.push_back(fmt::format("{} {} {}", AmountWords(std::abs(*freed), resource),
                                  *freed >= 0 ? "less" : "more", ResourceNoun(resource)));
    }
  }
  if (parts.empty()) return "";
  return fmt::format("The advised requests take {} than is allocated.", Join(parts, " and "));
}

Sentence CommitmentSentence(const Commitment& commitment, Resource resource) {
  const auto share = [&](std::optional<double> amount) {
    const std::optional<double> ratio = RatioIfKnown(amount, commitment.capacity);
    return AmountWords(amount, resource) + (ratio ? " (" + ShareWords(ratio) + ")" : "");
  };
  const bool overcommitted = commitment.capacity && commitment.allocated > commitment.capacity;
  std::vector<std::string> parts;
  if (commitment.capacity) {
    parts.push_back("the nodes offer " + AmountWords(commitment.capacity, resource));
  }
  parts.push_back(commitment.allocated ? "allocations add up to " + share(commitment.allocated)
                                       : "nothing is allocated");
  if (commitment.limits) parts.push_back("limits add up to " + share(commitment.limits));
  if (commitment.unlimited > 0) {
    parts.push_back(fmt::format("{} without a known limit can take more",
                                CountWords(commitment.unlimited, "container")));
  }
  return {fmt::format("{}{}: {}.", ResourceTitle(resource),
                      overcommitted ? " is overcommitted" : "", Join(parts, "; ")),
          overcommitted ? Tone::kWarning : Tone::kPlain};
}

std::string PeakSentence(const CapacityReport& report, Resource resource) {
  const Peak& peak = report.total.peak[resource];
  if (!peak.amount) return "";
  const std::string when = fmt::format("in the {} to {}", FormatDuration(peak.within.length_ms()),
                                       FormatLocal(peak.within.to_ms, "%F %T %Z"));
  const std::string amount = AmountWords(peak.amount, resource);
  if (peak.exact) {
    return fmt::format("{}: the containers used at most {} at one time, {}.",
                       ResourceTitle(resource), amount, when);
  }
  return fmt::format(
      "{}: together the containers peaked at a mean of {}, {}. Their maxima in any one step add up "
      "to at most {}.",
      ResourceTitle(resource), amount, when, AmountWords(peak.upper_bound, resource));
}

Sentence UseForecastSentence(const CapacityReport& report, Resource resource) {
  const Outlook& outlook = report.outlook[resource];
  return ForecastWords(outlook.use_forecast, resource, "use",
                       outlook.forecasts_machines ? "installed" : "allocated", report);
}

Sentence AllocationForecastSentence(const CapacityReport& report, Resource resource) {
  const Forecast& forecast = report.outlook[resource].allocation_forecast;
  if (forecast.trend == Forecast::Trend::kTooLittleData) return {};
  return ForecastWords(forecast, resource, "allocation", "allocatable", report);
}

std::string PackingSentence(const NodesNeeded& needed) {
  std::vector<std::string> size;
  for (const Resource resource : kResources) {
    if (needed.node_size[resource])
      size.push_back(AmountWords(needed.node_size[resource], resource));
  }
  const auto left_out = [](const Packing& packing) {
    return packing.too_large == 0
               ? ""
               : fmt::format(" (without {} too large for one)", packing.too_large);
  };
  return fmt::format(
      "With the advised requests, {} would fit on {} of {}{}; today's allocations need {}{}.",
      CountWords(needed.containers, "container"), CountWords(needed.advised.nodes, "node"),
      Join(size, " and "), left_out(needed.advised), needed.allocated.nodes,
      left_out(needed.allocated));
}

Sentence CoverageSentence(const CapacityReport& report) {
  const Window& window = report.plan.window;
  std::string text = fmt::format("{} of the {} window was recorded", ShareWords(report.coverage),
                                 FormatDuration(window.length_ms()));
  if (report.recorded_nodes > 1)
    text += fmt::format(", on average over {} nodes", report.recorded_nodes);
  if (!report.sampled.empty() && report.sampled.front().from_ms > window.from_ms + kHourMs) {
    text += ", starting " + FormatLocal(report.sampled.front().from_ms, "%F %T %Z");
  }
  if (report.coverage >= kGoodCoverage) return {text + "."};
  return {text + "; the figures cover only that part.", Tone::kWarning};
}

std::string DescribeRisk(const Risk& risk) {
  std::vector<std::string> parts;
  if (risk.oom_kills) parts.push_back(Counted(*risk.oom_kills, "OOM kill"));
  if (risk.restarts) parts.push_back(Counted(*risk.restarts, "restart"));
  if (risk.memory_used_ratio >= kUnenforcedRatio) {
    parts.push_back(fmt::format("memory was {} times its limit, so that limit was not enforced",
                                FormatFigure(risk.memory_used_ratio)));
  } else if (risk.memory_used_ratio) {
    parts.push_back(
        fmt::format("memory reached {} of its limit", ShareWords(risk.memory_used_ratio)));
  }
  if (const std::optional<Risk::Growth>& growth = risk.growth) {
    parts.push_back(fmt::format("memory has grown by {} a day for {}",
                                FormatBytes(growth->bytes_per_day),
                                FormatDuration(growth->duration_ms)));
    if (growth->reaches_limit_ms) {
      parts.back() +=
          ", to meet its limit around " + FormatLocal(*growth->reaches_limit_ms, "%F %R");
    }
  }
  if (risk.cpu_throttled_ratio) {
    parts.push_back(
        fmt::format("throttled in {} of periods", ShareWords(risk.cpu_throttled_ratio)));
  }
  if (risk.cpu_pinned_ratio) {
    parts.push_back(
        fmt::format("near its CPU limit {} of the time", ShareWords(risk.cpu_pinned_ratio)));
  }
  return Join(parts, "; ");
}

Tone RiskTone(const Risk& risk) {
  return risk.oom_kills || risk.restarts ? Tone::kAlarm : Tone::kWarning;
}

std::vector<Sentence> CapacityFindings(const CapacityReport& report) {
  if (report.workloads.empty()) {
    return {{"No container has a sample in this window.", Tone::kWarning}};
  }
  std::vector<Sentence> findings{RiskFinding(report), FirstFullNode(report)};
  const auto add_if_grave = [&](Sentence sentence) {
    if (sentence.tone != Tone::kPlain) findings.push_back(std::move(sentence));
  };
  bool runs_out = !findings.back().text.empty();
  bool has_enough_days = false;
  for (const Resource resource : kResources) {
    const Outlook& outlook = report.outlook[resource];
    add_if_grave(UseForecastSentence(report, resource));
    add_if_grave(AllocationForecastSentence(report, resource));
    add_if_grave(CommitmentSentence(outlook.commitment, resource));
    runs_out =
        runs_out || outlook.use_forecast.runs_out_ms || outlook.allocation_forecast.runs_out_ms;
    has_enough_days = has_enough_days || outlook.use_forecast.days >= kFewestTrendDays;
  }
  add_if_grave(CoverageSentence(report));
  findings.push_back({WasteSentence(report)});
  findings.push_back({AdviceSentence(report)});
  if (report.nodes_needed && report.nodes_needed->unadvised < report.nodes_needed->containers) {
    findings.push_back({PackingSentence(*report.nodes_needed)});
  }
  if (has_enough_days && !runs_out)
    findings.push_back(UseForecastSentence(report, Resource::kMemory));
  std::erase_if(findings, [](const Sentence& sentence) { return sentence.text.empty(); });
  std::ranges::stable_sort(findings, std::greater(), &Sentence::tone);
  return findings;
}

}  // namespace headroom
