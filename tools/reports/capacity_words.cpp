#include "tools/reports/capacity_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/answer.h"
#include "tools/reports/forecast_words.h"

namespace headroom {
namespace {

constexpr double kGoodCoverage = 0.9;

std::string ResourceNoun(Resource resource) {
  return resource == Resource::kMemory ? "memory" : "CPU";
}

std::string ShareWords(std::optional<double> ratio) { return FormatValue(ratio, Unit::kRatio); }

std::string CountWords(int64_t count, const std::string& noun) {
  return Counted(static_cast<double>(count), noun);
}

Sentence RiskFinding(const CapacityReport& report) {
  const auto is_past = [](const Risk& risk) { return risk.urgency == Risk::Urgency::kPast; };
  const std::span<const Risk> present(report.risks.begin(),
                                      std::ranges::find_if(report.risks, is_past));
  const int64_t past = std::ssize(report.risks) - std::ssize(present);
  if (report.risks.empty()) return {"No container is at risk."};
  const Risk& first = report.risks.front();
  const std::string account = fmt::format("{}: {}", RiskTitle(first), DescribeRisk(first));
  if (present.empty()) {
    return {fmt::format("No container is at risk now. Of {} that had trouble, the latest was {}.",
                        past, account),
            RiskTone(first)};
  }
  const std::string earlier =
      past == 0 ? "" : fmt::format(" Another {} had trouble that is past.", past);
  if (present.size() == 1) {
    return {fmt::format("One container is at risk, {}.{}", account, earlier), RiskTone(first)};
  }
  std::vector<std::string> kinds;
  const auto count = [&](auto member, const char* what) {
    const auto found = std::ranges::count_if(
        present, [&](const Risk& risk) { return (risk.*member).has_value(); });
    if (found > 0) kinds.push_back(fmt::format("{} {}", found, what));
  };
  count(&Risk::oom_kills, "OOM-killed");
  count(&Risk::restarts, "restarting");
  count(&Risk::memory_used_ratio, "near or over the memory limit");
  count(&Risk::growth, "growing steadily");
  count(&Risk::cpu_throttled_ratio, "throttled");
  count(&Risk::cpu_pinned_ratio, "near the CPU limit");
  return {fmt::format("{} containers are at risk: {}. Act first on {}.{}", present.size(),
                      Join(kinds, ", "), account, earlier),
          RiskTone(first)};
}

}  // namespace

std::string ResourceTitle(Resource resource) {
  return resource == Resource::kMemory ? "Memory" : "CPU";
}

Unit UnitOf(Resource resource) { return Info(UseMetric(resource)).unit; }

std::string AmountWords(std::optional<double> amount, Resource resource) {
  const std::string unit = amount == 1 ? " core" : " cores";
  return FormatValue(amount, UnitOf(resource)) + (resource == Resource::kCpu ? unit : "");
}

std::string WasteSentence(const CapacityReport& report) {
  std::vector<std::string> parts;
  for (const Resource resource : kResources) {
    const Spend& spend = report.total.spend[resource];
    if (!spend.wasted_hours || spend.allocated_hours == 0) continue;
    parts.push_back(fmt::format("{} of the allocated {} went unused ({} of {} {}-hours)",
                                ShareWords(RatioIfKnown(spend.wasted_hours, spend.allocated_hours)),
                                ResourceNoun(resource), FormatFigure(spend.wasted_hours),
                                FormatFigure(spend.allocated_hours),
                                resource == Resource::kMemory ? "GiB" : "core"));
  }
  if (parts.empty()) return "Nothing is allocated to any container, so waste cannot be told.";
  std::string text = Join(parts, ", and ");
  if (report.total.wasted_cost) {
    text += fmt::format(". That waste cost {}, out of {} for the whole allocation",
                        FormatMoney(report.total.wasted_cost),
                        FormatMoney(report.total.allocated_cost));
    const MaybeAmounts& prices = report.request.prices;
    if (parts.size() > 1 && !(prices.memory && prices.cpu)) {
      text += prices.cpu ? ", counting the CPU alone" : ", counting the memory alone";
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
  if (risk.oom_kills) {
    parts.push_back(Counted(*risk.oom_kills, "OOM kill"));
    if (risk.are_kills_inferred)
      parts.back() += risk.oom_kills > 1 ? " (some are guesses)" : " (a guess)";
  }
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
  std::string text = Join(parts, "; ");
  if (risk.last_ms && risk.urgency != Risk::Urgency::kNow) {
    text += "; last on " + FormatLocal(*risk.last_ms - 1, "%F");
  }
  if (risk.is_limit_raised) text += "; its memory limit has since been raised";
  return risk.running || risk.urgency == Risk::Urgency::kNow ? text : text + "; no longer running";
}

const char* UrgencyName(Risk::Urgency urgency) {
  return std::array{"now", "soon", "standing", "past"}[static_cast<size_t>(urgency)];
}

std::string RiskTitle(const Risk& risk) { return WorkloadKey{risk.name, risk.scope}.Title(); }

Tone RiskTone(const Risk& risk) {
  if (risk.urgency == Risk::Urgency::kPast) return risk.oom_kills ? Tone::kWarning : Tone::kPlain;
  return risk.oom_kills || risk.restarts ? Tone::kAlarm : Tone::kWarning;
}

std::vector<Sentence> CapacityFindings(const CapacityReport& report) {
  std::vector<Sentence> findings;
  for (const std::string& sentence : DescribeOmissions(report.plan.omissions)) {
    findings.push_back({sentence, Tone::kWarning});
  }
  if (report.workloads.empty()) {
    findings.push_back({"No container has a sample in this window.", Tone::kWarning});
    return findings;
  }
  findings.insert(findings.end(), {RiskFinding(report), FirstFullNode(report)});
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
