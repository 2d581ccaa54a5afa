#include "tools/reports/post_mortem_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/events.h"

namespace headroom {
namespace {

constexpr double kNotableRatio = 0.05;

std::string Percent(std::optional<double> ratio) { return FormatValue(ratio, Unit::kRatio); }

std::string Verdict(const PostMortem& report) {
  const Container& run = report.container;
  const Window life = run.LifeUpTo(report.plan.window.to_ms);
  const std::string age = FormatDuration(std::max<int64_t>(0, life.length_ms()));
  if (!report.ended) {
    return fmt::format("{} has been running on {} for {}; no abnormal ending is on record.",
                       run.identity.name, run.node, age);
  }
  return fmt::format("{} ended on {} at {}, after {}: {}.", run.identity.name, run.node,
                     FormatLocal(life.to_ms, "%F %T %Z"), age, DescribeEnding(run.ending));
}

std::string KillFinding(const PostMortem& report) {
  const auto newest_first = std::views::reverse(report.events);
  const auto kill = std::ranges::find_if(newest_first, [&](const RecordedEvent& event) {
    return event.kind == "oom_kill" && event.container &&
           event.container->identity.container_id == report.container.identity.container_id;
  });
  if (kill == newest_first.end()) return "";
  return fmt::format("Out of memory at {}: {}.", FormatLocal(kill->unix_ms, "%T"),
                     DescribeEvent(*kill));
}

std::string MemoryFinding(const ContainerStatus& status) {
  const Summary& summary = status.usage.summary;
  const std::optional<double> highest_bytes = summary.Max(Metric::kMemory);
  if (!highest_bytes) return "Its memory use is unknown.";
  const Limit& limit = status.limits.memory_bytes;
  std::string text = "Memory reached " + FormatBytes(*highest_bytes);
  if (limit.in_effect) {
    text += fmt::format(" of {} limit of {}",
                        limit.state == LimitState::kInherited ? "a parent's" : "a",
                        FormatBytes(*limit.in_effect));
  } else if (limit.state == LimitState::kUnlimited) {
    text += ", with no limit";
  }
  if (const std::optional<double> peak_bytes = summary.Max(Metric::kMemoryPeak)) {
    text += "; the kernel's peak over its whole life was " + FormatBytes(*peak_bytes);
  }
  return text + ".";
}

std::string CompositionFinding(const PostMortem& report) {
  // Of a spike that no sample saw, the samples cannot say what it was made of.
  if (report.history.runs.empty() || report.shape.kind == MemoryShape::Kind::kUnseenSpike)
    return "";
  const std::vector<Reading> readings =
      std::ranges::max(report.history.runs.front().points, {}, [](const HistoryPoint& point) {
        return point.readings[0].mean;
      }).readings;
  const std::optional<double> anon_bytes = readings[2].mean;
  const std::optional<double> cache_bytes = readings[3].mean;
  if (!anon_bytes || !cache_bytes) return "";
  const double rest_bytes = readings[0].mean.value_or(0) - *anon_bytes - *cache_bytes;
  std::string most = *anon_bytes >= *cache_bytes ? "anonymous memory, which cannot be dropped"
                                                 : "cache, which can be dropped unless it is tmpfs";
  if (rest_bytes > std::max(*anon_bytes, *cache_bytes)) most = "the kernel's own memory";
  return fmt::format("At its highest it was mostly {}: {} anon, {} cache.", most,
                     FormatBytes(*anon_bytes), FormatBytes(*cache_bytes));
}

std::string ShapeFinding(const MemoryShape& shape) {
  const std::string from = FormatBytes(shape.from_bytes);
  const std::string to = FormatBytes(shape.to_bytes);
  const std::string duration = FormatDuration(shape.duration_ms);
  switch (shape.kind) {
    case MemoryShape::Kind::kLeak:
      return fmt::format("It looks like a leak: steady growth from {} to {} over {}.", from, to,
                         duration);
    case MemoryShape::Kind::kSpike:
      return fmt::format("It looks like a spike: from a usual {} to {} within {}.", from, to,
                         duration);
    case MemoryShape::Kind::kUnseenSpike:
      return fmt::format(
          "It looks like a spike between two samples: from a usual {} to the limit of {}.", from,
          to);
    case MemoryShape::Kind::kSteady:
      return fmt::format("Memory was level at about {}.", from);
    case MemoryShape::Kind::kUnknown:
      break;
  }
  return "There are too few samples to tell how its memory grew.";
}

std::string CpuFinding(const ContainerStatus& status) {
  const Summary& summary = status.usage.summary;
  if (!summary.Mean(Metric::kCpu)) return "";
  std::string text =
      fmt::format("CPU averaged {} cores", FormatValue(summary.Mean(Metric::kCpu), Unit::kCores));
  if (const std::optional<double> limit = status.limits.cpu_cores.in_effect) {
    text += " of a limit of " + FormatValue(limit, Unit::kCores);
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
  if (!earlier.empty() && !earlier.front()->identity.image.empty() && !subject.image.empty() &&
      earlier.front()->identity.image != subject.image) {
    text += fmt::format(" Its image changed with this run, from {} to {}.",
                        earlier.front()->identity.image, subject.image);
  }
  return std::string(Trim(text));
}

}  // namespace

std::string DescribeEnding(const Ending& ending) {
  if (!ending.exit_code) return ending.oom_killed ? "OOM-killed" : "exit code unknown";
  return (ending.oom_killed ? "OOM-killed, " : "") + DescribeExitCode(*ending.exit_code);
}

std::vector<std::string> FindingsOf(const PostMortem& report) {
  std::vector<std::string> findings{Verdict(report), KillFinding(report)};
  if (const std::optional<ContainerStatus>& status = report.status) {
    const Summary& summary = status->usage.summary;
    const std::optional<double> pids_limit = status->limits.pids;
    findings.insert(findings.end(),
                    {MemoryFinding(*status), CompositionFinding(report), ShapeFinding(report.shape),
                     CpuFinding(*status), PressureFinding(summary),
                     pids_limit && summary.Max(Metric::kPids) >= pids_limit
                         ? fmt::format("It reached its limit of {}.", Counted(*pids_limit, "task"))
                         : ""});
  }
  findings.push_back(RestartFinding(report));
  std::erase(findings, "");
  return findings;
}

}  // namespace headroom
