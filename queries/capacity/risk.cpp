#include "queries/capacity/risk.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr double kFewestGrowthSteps = 6;
// Any program grows while it starts.
constexpr int64_t kShortestGrowthMs = 10 * kMinuteMs;
// Caches fill for longer, so growth this young counts only with the limit in sight.
constexpr int64_t kWarmUpMs = kHourMs;
constexpr int64_t kWarmUpReach = 6;
constexpr double kLeastGrowthShare = 0.1;
constexpr double kLeastGrowthBytes = 8 * kMiB;

// Says when one run will meet its limit, from fits that the scan made without keeping its points.
// FindMemoryGrowth sizes a whole workload instead, from the hourly or daily peaks of all its runs.
std::optional<Risk::Growth> SteadyGrowthOf(const RunTrack& run, int64_t to_ms) {
  for (const auto& [line, span] : run.growth) {
    const double grown_bytes = line.Slope() * static_cast<double>(span.length_ms());
    if (line.count() < kFewestGrowthSteps || span.length_ms() < kShortestGrowthMs ||
        line.RSquared() < kSteadyRiseRSquared ||
        grown_bytes < std::max(kLeastGrowthBytes, kLeastGrowthShare * line.At(0))) {
      continue;
    }
    // A rise that has stopped still fits a line over a long window.
    const LineFit& last_week = run.growth[1].line;
    if (span.length_ms() > kGrowthSpansMs[1] && 3 * last_week.Slope() < line.Slope()) continue;
    Risk::Growth growth{line.Slope() * kDayMs, span.length_ms()};
    if (const std::optional<double> limit_bytes = run.limits->memory_bytes.in_effect) {
      const double left_ms = std::max(0.0, (*limit_bytes - line.At(0)) / line.Slope());
      if (left_ms <= kForecastHorizonDays * kDayMs) {
        growth.reaches_limit_ms = to_ms + std::llround(left_ms);
      }
    }
    const bool is_urgent = growth.reaches_limit_ms &&
                           *growth.reaches_limit_ms - to_ms <= kWarmUpReach * span.length_ms();
    if (span.length_ms() >= kWarmUpMs || is_urgent) return growth;
  }
  return std::nullopt;
}

// A job that exits with 0 and runs again is on a schedule, and replicas of one name overlap.
double RestartsAmong(const std::vector<const RunTrack*>& by_start) {
  double restarts = 0;
  for (size_t index = 1; index < by_start.size(); ++index) {
    const Container& before = *by_start[index - 1]->container;
    const Container& after = *by_start[index]->container;
    const bool gave_way = before.ended_ms && (!after.ended_ms || before.ended_ms < after.ended_ms);
    const int64_t pause_ms = after.identity.started_ms.value_or(0) - before.ended_ms.value_or(0);
    const bool failed =
        before.ending.exit_code ? before.ending.exit_code != 0 : pause_ms <= kScheduledPauseMs;
    if (gave_way && (before.ending.oom_killed || failed)) restarts += 1;
  }
  // The runtime also counts the runs that were too short to be seen.
  const Container& first = *by_start.front()->container;
  const Container& last = *by_start.back()->container;
  if (first.identity.restart_count && last.identity.restart_count) {
    return std::max(restarts, static_cast<double>(*last.identity.restart_count -
                                                  *first.identity.restart_count));
  }
  return restarts;
}

Risk::Urgency UrgencyOf(const Risk& risk, const std::vector<const RunTrack*>& by_start,
                        int64_t memory_trouble_ms, int64_t to_ms) {
  using enum Risk::Urgency;
  const auto is_recent = [&](int64_t unix_ms) { return to_ms - unix_ms <= kDayMs; };
  const Container& newest = *by_start.back()->container;
  // A crash loop is between two runs for most of its time.
  const bool is_looping = risk.restarts &&
                          to_ms - newest.ended_ms.value_or(to_ms) <= kScheduledPauseMs &&
                          is_recent(newest.identity.started_ms.value_or(0));
  if (!risk.running && !is_looping) return kPast;
  const bool is_short = !risk.is_limit_raised && (risk.oom_kills || risk.memory_used_ratio);
  if (is_looping || (is_short && is_recent(memory_trouble_ms))) return kNow;
  if (risk.growth && risk.growth->reaches_limit_ms.value_or(INT64_MAX) <= to_ms + (30 * kDayMs))
    return kSoon;
  const bool is_throttled =
      (risk.cpu_throttled_ratio || risk.cpu_pinned_ratio) &&
      is_recent(std::ranges::max(by_start, {}, &RunTrack::short_of_cpu_ms)->short_of_cpu_ms);
  return is_short || is_throttled || risk.growth ? kStanding : kPast;
}

void DateRisk(const std::vector<const RunTrack*>& by_start, int64_t to_ms, Risk& risk) {
  int64_t memory_trouble_ms = kAllTime.from_ms;
  int64_t last_ms = kAllTime.from_ms;
  std::optional<double> tight_bytes;
  double today_bytes = HUGE_VAL;
  for (const RunTrack* run : by_start) {
    const Container& container = *run->container;
    const std::optional<double> limit_bytes = run->limits->memory_bytes.in_effect;
    memory_trouble_ms = std::max({memory_trouble_ms, run->killed_ms, run->near_memory_limit_ms});
    RaiseIfKnown(tight_bytes, run->tight_limit_bytes);
    if (container.ending.oom_killed && container.ended_ms <= to_ms) {
      memory_trouble_ms = std::max(memory_trouble_ms, container.ended_ms.value_or(to_ms));
      RaiseIfKnown(tight_bytes, limit_bytes);
    }
    if (risk.restarts && container.ended_ms <= to_ms)
      last_ms = std::max(last_ms, container.ended_ms.value_or(last_ms));
    if (risk.cpu_throttled_ratio || risk.cpu_pinned_ratio)
      last_ms = std::max(last_ms, run->short_of_cpu_ms);
    risk.running = risk.running || run->running;
    if (run->running) today_bytes = std::min(today_bytes, limit_bytes.value_or(HUGE_VAL));
  }
  last_ms = std::max(last_ms, memory_trouble_ms);
  if (last_ms > kAllTime.from_ms) risk.last_ms = last_ms;
  risk.is_limit_raised =
      risk.running && tight_bytes && kNearLimitRatio * today_bytes > *tight_bytes;
  risk.urgency = UrgencyOf(risk, by_start, memory_trouble_ms, to_ms);
}

Risk RiskOf(const std::vector<const RunTrack*>& by_start, const Window& window) {
  const Container& newest = *by_start.back()->container;
  Risk risk{newest.identity.name, newest.node, newest.identity.workload};
  double kills = 0;
  double periods = 0;
  double throttled_periods = 0;
  double pinned_ms = 0;
  double known_ms = 0;
  std::optional<double> memory_ratio;
  for (const RunTrack* run : by_start) {
    const Container& container = *run->container;
    const bool died_of_it =
        container.ending.oom_killed && container.ended_ms && window.Holds(*container.ended_ms);
    kills += std::max(std::round(run->oom_kills), died_of_it ? 1.0 : 0.0);
    risk.are_kills_inferred = risk.are_kills_inferred || (died_of_it && container.ending.inferred);
    periods += run->periods;
    throttled_periods += run->throttled_periods;
    pinned_ms += run->cpu_pinned_ms;
    known_ms += run->sides.cpu.known_ms;
    RaiseIfKnown(memory_ratio, run->highest_memory_ratio);
    if (run->running && !risk.growth) risk.growth = SteadyGrowthOf(*run, window.to_ms);
  }
  const auto from = [](double threshold, std::optional<double> amount) {
    return amount >= threshold ? amount : std::nullopt;
  };
  risk.oom_kills = from(1, kills);
  risk.restarts = from(kFewestRestarts, RestartsAmong(by_start));
  risk.memory_used_ratio = from(kNearLimitRatio, memory_ratio);
  risk.cpu_throttled_ratio = from(kThrottledRatio, RatioIfKnown(throttled_periods, periods));
  risk.cpu_pinned_ratio = from(kPinnedShare, RatioIfKnown(pinned_ms, known_ms));
  DateRisk(by_start, window.to_ms, risk);
  return risk;
}

auto Gravity(const Risk& risk) {
  const std::optional<double> memory_ratio =
      risk.memory_used_ratio >= kUnenforcedRatio ? 0 : risk.memory_used_ratio;
  return std::tuple(risk.oom_kills, risk.restarts, memory_ratio, risk.growth.has_value(),
                    risk.cpu_throttled_ratio, risk.cpu_pinned_ratio);
}

}  // namespace

std::vector<Risk> FindRisks(std::span<const RunTrack> runs, const WorkloadSplit& split,
                            const Window& window) {
  std::map<std::tuple<std::string_view, std::string_view, std::string>,
           std::vector<const RunTrack*>>
      namesakes;
  for (const RunTrack& run : runs) {
    namesakes[{run.container->identity.name, run.container->node,
               split.KeyOf(*run.container).scope}]
        .push_back(&run);
  }
  std::vector<Risk> risks;
  for (auto& [key, group] : namesakes) {
    std::ranges::stable_sort(
        group, {}, [](const RunTrack* run) { return run->container->identity.started_ms; });
    Risk risk = RiskOf(group, window);
    risk.scope = std::get<std::string>(key);
    if (Gravity(risk) != Gravity({})) risks.push_back(std::move(risk));
  }
  std::ranges::stable_sort(risks, std::greater(), Gravity);
  std::ranges::stable_sort(risks, {}, [](const Risk& risk) {
    int64_t order = 0;
    if (risk.urgency == Risk::Urgency::kPast) order = -risk.last_ms.value_or(0);
    if (risk.urgency == Risk::Urgency::kSoon && risk.growth)
      order = risk.growth->reaches_limit_ms.value_or(0);
    return std::pair(risk.urgency, order);
  });
  return risks;
}

}  // namespace headroom
