#include "queries/capacity/daily_peaks.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "queries/capacity/trend.h"

namespace headroom {
namespace {

// A peak that is known to within this is not looked into.
constexpr double kPeakToleranceRatio = 1.001;

// Of each day, the steps whose upper bound is above the highest that is known of that day; or just
// the one with the highest bound.
std::set<size_t> StepsInDoubt(const Grid& grid, const PerResource<PeakBounds>& bounds,
                              bool only_highest) {
  const auto steps_per_day = std::max<int64_t>(1, kDayMs / grid.step_ms);
  std::set<size_t> steps;
  for (const Resource resource : kResources) {
    const auto& [lower, upper] = bounds[resource];
    for (auto end = std::ssize(lower); end > 0; end -= steps_per_day) {
      const int64_t begin = std::max<int64_t>(0, end - steps_per_day);
      const std::optional<double> known = ScaledIfKnown(
          *std::max_element(lower.begin() + begin, lower.begin() + end), kPeakToleranceRatio);
      const auto highest =
          std::max_element(upper.begin() + begin, upper.begin() + end) - upper.begin();
      for (int64_t step = begin; step < end; ++step) {
        if (upper[step] > known && (!only_highest || step == highest)) steps.insert(step);
      }
    }
  }
  return steps;
}

// The sum of some series at evenly spaced instants of some steps. Rows keep to no common ticks, so
// each adds to all the instants that it covers.
class InstantSums {
 public:
  InstantSums(const Grid& grid, const std::set<size_t>& steps, int64_t spacing_ms, size_t series)
      : grid_(grid), spacing_ms_(spacing_ms), last_end_ms_(series, kAllTime.from_ms) {
    const std::vector<double> zeros(grid.step_ms / spacing_ms);
    for (const size_t step : steps) sums_[step] = {zeros, zeros};
  }

  void Add(const ScanRow& row) {
    Window span = row.span();
    // The clocks round differently, so a sample can begin just before the last one ended.
    if (const int64_t last_ms = std::exchange(last_end_ms_[row.index], span.to_ms);
        span.Holds(last_ms)) {
      span.from_ms = last_ms;
    }
    PerResource<double> amounts;
    for (const Resource resource : kResources) {
      const Aggregate use = row.Of(UseMetric(resource));
      const double share = RatioIfKnown(use.covered_ms, row.span().length_ms()).value_or(0);
      amounts[resource] = use.Mean(UseMetric(resource)).value_or(0) * std::min(1.0, share);
    }
    const auto beyond = sums_.upper_bound(grid_.StepOf(span.to_ms));
    for (auto entry = sums_.lower_bound(grid_.StepOf(span.from_ms + 1)); entry != beyond; ++entry) {
      const Window step = grid_.Span(entry->first);
      const Window part = Intersection(step, span);
      for (int64_t instant = (part.from_ms - step.from_ms) / spacing_ms_;
           instant < (part.to_ms - step.from_ms) / spacing_ms_; ++instant) {
        for (const Resource resource : kResources)
          entry->second[resource][instant] += amounts[resource];
      }
    }
  }

  // Closes the bounds of its steps.
  void Settle(PerResource<PeakBounds>& bounds) const {
    for (const auto& [step, sums] : sums_) {
      for (const Resource resource : kResources) {
        auto& [lower, upper] = bounds[resource];
        if (lower[step]) RaiseIfKnown(lower[step], std::ranges::max(sums[resource]));
        upper[step] = lower[step];
      }
    }
  }

 private:
  const Grid& grid_;
  int64_t spacing_ms_;
  std::vector<int64_t> last_end_ms_;
  std::map<size_t, PerResource<std::vector<double>>> sums_;
};

// A sample that covers a step's last instants may end after it.
Plan PlanOfSteps(const Plan& plan, const Grid& grid, const std::set<size_t>& steps, Tier tier) {
  Spans spans;
  for (const size_t step : steps) {
    Window span = grid.Span(step);
    if (tier == Tier::kRaw) span.to_ms += plan.resolution_ms;
    spans.push_back(Intersection(span, plan.window));
  }
  Plan fine{plan.window};
  for (const Window& span : Union(std::move(spans))) {
    std::ranges::copy(SegmentsOf(span, tier, false), std::back_inserter(fine.segments));
  }
  return fine;
}

}  // namespace

int64_t FindDailyPeaks(Fleet& fleet, const Plan& plan, const Grid& grid, Subject subject,
                       std::span<const Series* const> series, PerResource<PeakBounds>& bounds) {
  if (static_cast<int64_t>(grid.steps) * grid.step_ms < (kFewestTrendDays - 1) * kDayMs ||
      StepsInDoubt(grid, bounds, true).empty()) {
    return 0;
  }
  // Finer samples have higher peaks, so a finer tier for the last days alone would look like
  // growth.
  const auto is_held = [&](Tier tier) { return IsIntact(fleet, {tier, plan.window}, false); };
  const Tier tier = is_held(Tier::kRaw) ? Tier::kRaw : Tier::kFiveMinutes;
  if (!is_held(tier)) return grid.step_ms;
  int64_t spacing_ms = kSecondMs;
  for (const int64_t wider_s : {5, 15, 60}) {
    if (tier != Tier::kRaw || 3 * wider_s * kSecondMs <= plan.resolution_ms)
      spacing_ms = wider_s * kSecondMs;
  }
  // The likeliest hour of each day mostly rules out the others.
  for (const bool only_highest : {true, false}) {
    const std::set<size_t> steps = StepsInDoubt(grid, bounds, only_highest);
    InstantSums sums(grid, steps, spacing_ms, series.size());
    Scan(fleet, subject, PlanOfSteps(plan, grid, steps, tier), series,
         {{{Metric::kMemory, Metric::kCpu}}, [&](const ScanRow& row) { sums.Add(row); }});
    sums.Settle(bounds);
  }
  return tier == Tier::kRaw ? 0 : SpanMs(tier);
}

}  // namespace headroom
