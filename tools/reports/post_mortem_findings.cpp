#include "tools/reports/post_mortem_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/endings.h"
#include "tools/reports/events.h"
#include "tools/reports/verdict.h"

namespace headroom {
namespace {

constexpr double kNotableRatio = 0.05;

std::string Percent(std::optional<double> ratio) { return FormatValue(ratio, Unit::kRatio); }

const RecordedEvent* LatestKill(const PostMortem& report) {
  for (const RecordedEvent& event : std::views::reverse(report.events)) {
    if (event.kind == "oom_kill" && event.container &&
        event.container->identity.container_id == report.container.identity.container_id) {
      return &event;
    }
  }
  return nullptr;
}

std::string Headline(const PostMortem& report) {
  const Container& run = report.container;
  Window life = run.LifeUpTo(report.plan.window.to_ms);
  if (report.ended()) life.to_ms = std::max(life.to_ms, run.ending.exited_ms.value_or(life.to_ms));
  const std::string age = FormatDuration(std::max<int64_t>(0, life.length_ms()));
  if (report.state == RunState::kUnknown) {
    return fmt::format("{} had run on {} for {} when it was last sampled; no ending is on record.",
                       run.identity.name, run.node, age);
  }
  if (const double kills =
          report.status ? report.status->usage.summary.Total(Metric::kOomKills).value_or(0) : 0;
      kills > 0 && !report.ended()) {
    return fmt::format("{} has been running on {} for {}, and has just lived through {}.",
                       run.identity.name, run.node, age, Counted(kills, "OOM kill"));
  }
  if (!report.ended()) {
    return fmt::format("{} has been running on {} for {}{}.", run.identity.name, run.node, age,
                       LatestKill(report) == nullptr ? "; no abnormal ending is on record" : "");
  }
  return fmt::format("{} ended on {} at {}, {}: {}.", run.identity.name, run.node,
                     FormatLocal(life.to_ms, "%F %T %Z"),
                     life.length_ms() > 0 ? "after " + age : "soon after its start",
                     DescribeEndingOrItsLack(run.ending));
}

std::string KillFinding(const PostMortem& report) {
  const RecordedEvent* kill = LatestKill(report);
  if (kill == nullptr) return "";
  const Container& run = report.container;
  // A counter's kill is dated when it was read, which is after the run's end.
  const bool is_noticed_later =
      report.ended() &&
      kill->unix_ms > std::max(run.ended_ms.value_or(0), run.ending.exited_ms.value_or(0));
  return fmt::format(
      "Out of memory {}: {}.",
      is_noticed_later ? "just after its last sample" : "at " + FormatLocal(kill->unix_ms, "%T"),
      DescribeEvent(*kill));
}

std::string TasksFinding(const PostMortem& report) {
  constexpr size_t kMostNamed = 3;
  const RecordedEvent* kill = LatestKill(report);
  if (kill == nullptr) return "";
  const Json tasks = EventJson(*kill).at("detail").value("tasks", Json());
  if (!tasks.is_array() || tasks.size() < 2) return "";
  std::vector<std::string> largest;
  for (const Json& task : tasks) {
    if (task.is_object() && largest.size() < kMostNamed)
      largest.push_back(DescribeOomProcess(task));
  }
  return fmt::format("The largest processes under that limit were {}.", Join(largest, ", "));
}

// The limit under which memory was last at its highest. A resize may have followed.
const Limit& MemoryLimitAtPeak(const History& history, const ContainerStatus& status) {
  const Limit* limit = &status.limits.memory_bytes;
  std::optional<double> highest_bytes;
  for (const RunHistory& run : history.runs) {
    for (const HistoryPoint& point : run.points) {
      if (point.readings.front().max < highest_bytes) continue;
      highest_bytes = point.readings.front().max;
      limit = &run.limits[point.limits].memory_bytes;
    }
  }
  return *limit;
}

std::string MemoryFinding(const History& history, const ContainerStatus& status) {
  const Summary& summary = status.usage.summary;
  const std::optional<double> highest_bytes = summary.Max(Metric::kMemory);
  if (!highest_bytes) return "Its memory use is unknown.";
  const Limit& limit = MemoryLimitAtPeak(history, status);
  std::string text = "Memory reached " + FormatBytes(*highest_bytes);
  if (limit.in_effect) {
    text += fmt::format(" of {} limit of {}",
                        limit.state == LimitState::kInherited ? "a parent's" : "a",
                        FormatBytes(*limit.in_effect));
  } else if (limit.state == LimitState::kUnlimited) {
    text += ", with no limit";
  }
  if (const std::optional<double> peak_bytes = summary.Max(Metric::kMemoryPeak)) {
    text += "; its peak over its whole life was " + FormatBytes(*peak_bytes);
  }
  return text + ".";
}

std::string CpuFinding(const ContainerStatus& status) {
  const Summary& summary = status.usage.summary;
  if (!summary.Mean(Metric::kCpu)) return "";
  std::string text =
      fmt::format("CPU averaged {} cores", FormatValue(summary.Mean(Metric::kCpu), Unit::kCores));
  const std::optional<double> limit = status.limits.cpu_cores.in_effect;
  const std::optional<double> request = status.limits.requests.cpu_cores;
  if (request > 0) text += fmt::format(" of {} requested", FormatValue(request, Unit::kCores));
  if (limit) {
    text +=
        (request > 0 ? ", with a limit of " : " of a limit of ") + FormatValue(limit, Unit::kCores);
  }
  const std::optional<double> throttled = summary.Mean(Metric::kCpuThrottledRatio);
  if (throttled > 0)
    return fmt::format("{}, and was throttled in {} of periods.", text, Percent(throttled));
  return text + (throttled ? ", and was never throttled." : ".");
}

std::string PressureFinding(const Summary& summary) {
  std::vector<std::string> stalls;
  bool known = false;
  for (const auto& [metric, resource] :
       {std::pair(Metric::kMemoryPressure, "memory"), std::pair(Metric::kCpuPressure, "CPU"),
        std::pair(Metric::kIoPressure, "I/O")}) {
    known = known || summary.Max(metric);
    if (summary.Max(metric) >= kNotableRatio) {
      stalls.push_back(fmt::format("{} {} of the time (up to {})", resource,
                                   Percent(summary.Mean(metric)), Percent(summary.Max(metric))));
    }
  }
  if (stalls.empty())
    return known ? "There was no pressure on memory, CPU or I/O to speak of." : "";
  return fmt::format("Pressure: it waited for {}.", Join(stalls, ", and for "));
}

std::string HighFinding(const Summary& summary) {
  const double events = summary.Total(Metric::kMemoryHighEvents).value_or(0);
  return events > 0 ? fmt::format("The kernel slowed it down {} for being over memory.high.",
                                  Counted(events, "time"))
                    : "";
}

std::string RestartFinding(const PostMortem& report) {
  const Identity& subject = report.container.identity;
  std::vector<const Container*> earlier;
  for (const Container& run : report.other_runs) {
    if (run.identity.name == subject.name && run.ended_ms && run.ended_ms <= subject.started_ms) {
      earlier.push_back(&run);
    }
  }
  const auto restarts = std::ranges::count_if(earlier, [&](const Container* run) {
    return run->ended_ms > report.plan.window.to_ms - kHourMs;
  });
  std::string text = restarts == 0 ? ""
                                   : fmt::format("It had {} in the hour before.",
                                                 Counted(static_cast<double>(restarts), "restart"));
  if (const int64_t in_all = subject.restart_count.value_or(0); in_all > restarts) {
    text += fmt::format(" Its runtime counts {} before this run.",
                        Counted(static_cast<double>(in_all), "restart"));
  }
  if (!earlier.empty() && !earlier.front()->identity.image.empty() && !subject.image.empty() &&
      earlier.front()->identity.image != subject.image) {
    text += fmt::format(" Its image changed with this run, from {} to {}.",
                        earlier.front()->identity.image, subject.image);
  }
  return std::string(Trim(text));
}

}  // namespace

std::vector<std::string> FindingsOf(const PostMortem& report) {
  std::vector<std::string> findings{Headline(report), KillFinding(report), TasksFinding(report)};
  if (report.never_sampled) findings.emplace_back("It died before its first sample.");
  if (const std::optional<ContainerStatus>& status = report.status) {
    findings.insert(
        findings.end(),
        {VerdictFinding(report, *status), GrowerFinding(report),
         MemoryFinding(report.history, *status), CompositionFinding(report), CpuFinding(*status),
         PressureFinding(status->usage.summary), HighFinding(status->usage.summary),
         report.verdict == Verdict::kTaskLimit ? "" : TaskLimitFinding(*status)});
  }
  findings.push_back(RestartFinding(report));
  std::erase(findings, "");
  return findings;
}

}  // namespace headroom
