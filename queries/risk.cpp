#include "queries/risk.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

// A single step in the middle of a series fits a line with an R squared of 0.75.
constexpr double kSteadyGrowthRSquared = 0.85;
constexpr double kFewestGrowthSteps = 6;
// Any program grows while it starts.
constexpr int64_t kShortestGrowthMs = 10 * kMinuteMs;
constexpr double kLeastGrowthShare = 0.1;
constexpr double kLeastGrowthBytes = 8 * kMiB;
// Without an exit code, a longer pause means a schedule. Kubernetes backs off for five minutes.
constexpr int64_t kLongestRestartPauseMs = 10 * kMinuteMs;

std::optional<Risk::Growth> SteadyGrowthOf(const RunTrack& run, int64_t to_ms) {
  for (const auto& [line, span] : run.growth) {
    const double grown_bytes = line.Slope() * static_cast<double>(span.length_ms());
    if (line.count() < kFewestGrowthSteps || span.length_ms() < kShortestGrowthMs ||
        line.RSquared() < kSteadyGrowthRSquared ||
        grown_bytes < std::max(kLeastGrowthBytes, kLeastGrowthShare * line.At(0))) {
      continue;
    }
    Risk::Growth growth{line.Slope() * kDayMs, span.length_ms()};
    if (const std::optional<double> limit_bytes = run.limits.memory_bytes.in_effect) {
      const double left_ms = std::max(0.0, (*limit_bytes - line.At(0)) / line.Slope());
      if (left_ms <= kForecastHorizonDays * kDayMs) {
        growth.reaches_limit_ms = to_ms + std::llround(left_ms);
      }
    }
    return growth;
  }
  return std::nullopt;
}

// A job that exits with 0 and runs again is on a schedule, and replicas of one name overlap.
double RestartsAmong(const std::vector<const RunTrack*>& by_start) {
  double restarts = 0;
  for (size_t index = 1; index < by_start.size(); ++index) {
    const Container& before = by_start[index - 1]->container;
    const Container& after = by_start[index]->container;
    const bool gave_way = before.ended_ms && (!after.ended_ms || before.ended_ms < after.ended_ms);
    const int64_t pause_ms = after.identity.started_ms.value_or(0) - before.ended_ms.value_or(0);
    const bool failed =
        before.ending.exit_code ? before.ending.exit_code != 0 : pause_ms <= kLongestRestartPauseMs;
    if (gave_way && (before.ending.oom_killed || failed)) restarts += 1;
  }
  return restarts;
}

Risk RiskOf(const std::vector<const RunTrack*>& by_start, const Window& window) {
  const Container& newest = by_start.back()->container;
  Risk risk{newest.identity.name, newest.node, newest.identity.workload};
  double kills = 0;
  double periods = 0;
  double throttled_periods = 0;
  double pinned_ms = 0;
  double known_ms = 0;
  std::optional<double> memory_ratio;
  for (const RunTrack* run : by_start) {
    const Container& container = run->container;
    const bool died_of_it =
        container.ending.oom_killed && container.ended_ms && window.Holds(*container.ended_ms);
    kills += std::max(std::round(run->oom_kills), died_of_it ? 1.0 : 0.0);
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
  return risk;
}

auto Gravity(const Risk& risk) {
  const std::optional<double> memory_ratio =
      risk.memory_used_ratio >= kUnenforcedRatio ? 0 : risk.memory_used_ratio;
  return std::tuple(risk.oom_kills, risk.restarts, memory_ratio, risk.growth.has_value(),
                    risk.cpu_throttled_ratio, risk.cpu_pinned_ratio);
}

}  // namespace

std::vector<Risk> FindRisks(std::span<const RunTrack> runs, const Window& window) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const RunTrack*>> namesakes;
  for (const RunTrack& run : runs) {
    namesakes[{run.container.identity.name, run.container.node}].push_back(&run);
  }
  std::vector<Risk> risks;
  for (auto& [key, group] : namesakes) {
    std::ranges::stable_sort(
        group, {}, [](const RunTrack* run) { return run->container.identity.started_ms; });
    Risk risk = RiskOf(group, window);
    if (Gravity(risk) != Gravity({})) risks.push_back(std::move(risk));
  }
  std::ranges::stable_sort(risks, std::greater(), Gravity);
  return risks;
}

}  // namespace headroom
