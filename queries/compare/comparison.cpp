#include "queries/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "queries/line_fit.h"
#include "schema/model/known.h"

namespace headroom {
namespace {

// A difference below this share is none, however steady the workload is.
constexpr double kLeastSpreadRatio = 0.02;

// For each figure, its value on each day or in each run.
struct Reading {
  double value = 0;
  int64_t weekday = 0;  // Any number that is the same for days a week apart.
};
using Observed = std::map<Figure, std::vector<Reading>>;

void Observe(Observed& observed, Figure figure, std::optional<double> value, int64_t weekday = 0) {
  if (value) observed[figure].push_back({*value, weekday});
}

bool HasFinished(const SlicedRun* run) { return !run->running && run->container.ended_ms; }

Spans LivesOf(const std::vector<const SlicedRun*>& runs) {
  Spans lives;
  for (const SlicedRun* run : runs) lives.push_back(run->life);
  return Union(std::move(lives));
}

ComparedSide DescribeSide(const RunsOfSide& side) {
  ComparedSide described{
      .title = side.title, .window = side.runs.front()->life, .runs = std::ssize(side.runs)};
  Window& window = described.window;
  int64_t lived_ms = 0;
  for (const SlicedRun* run : side.runs) {
    window = {std::min(window.from_ms, run->life.from_ms), std::max(window.to_ms, run->life.to_ms)};
    lived_ms += run->life.length_ms();
    described.abnormal_runs += HasFinished(run) && run->container.ending.is_abnormal() ? 1 : 0;
    for (const auto& [unix_ms, kill] : run->kills) described.oom_kills += kill.count;
  }
  described.replicas = RatioIfKnown(lived_ms, OverlapMs(LivesOf(side.runs), window));
  return described;
}

// A run that was cut short used less, so it counts only where there is no other.
Observed ObserveRuns(std::vector<const SlicedRun*> runs) {
  std::erase_if(runs, [](const SlicedRun* run) { return !HasFinished(run); });
  const auto is_abnormal = [](const SlicedRun* run) { return run->container.ending.is_abnormal(); };
  if (!std::ranges::all_of(runs, is_abnormal)) std::erase_if(runs, is_abnormal);
  Observed observed;
  for (const SlicedRun* run : runs) {
    Aggregate cpu;
    for (const auto& [end_ms, slice] : run->slices) cpu.Merge(slice.cpu);
    Observe(observed, Figure::kMemoryPeak, run->PeakBytes());
    Observe(observed, Figure::kCpuTime, cpu.Total(Metric::kCpu));
    Observe(observed, Figure::kWallTime, RatioIfKnown(run->WallMs(), kSecondMs));
  }
  return observed;
}

std::set<int64_t> HoursOfDay(const RunsOfSide& side) {
  std::set<int64_t> hours;
  for (const SlicedRun* run : side.runs) {
    for (const auto& [end_ms, slice] : run->slices) hours.insert(end_ms % kDayMs);
  }
  return hours;
}

// A release that is three hours old is compared with the same three hours of the earlier days.
// Days are counted back from the later end, and one that lacks a fifth of those hours is left out.
Observed ObserveDays(const RunsOfSide& side, const RunsOfSide& other) {
  struct Day {
    Aggregate memory, cpu;
    std::set<int64_t> hours;
  };
  std::set<int64_t> hours = HoursOfDay(side);
  const std::set<int64_t> others_hours = HoursOfDay(other);
  if (side.slice_ms == other.slice_ms && !others_hours.empty() &&
      std::ranges::includes(hours, others_hours)) {
    hours = others_hours;
  }
  int64_t last_ms = INT64_MIN;
  for (const RunsOfSide* each : {&side, &other}) {
    for (const SlicedRun* run : each->runs) {
      if (!run->slices.empty()) last_ms = std::max(last_ms, run->slices.rbegin()->first);
    }
  }
  std::map<int64_t, Day> days;
  bool has_mean_memory = true;
  for (const SlicedRun* run : side.runs) {
    has_mean_memory = has_mean_memory && !run->container.identity.has_only_peak_memory();
    for (const auto& [end_ms, slice] : run->slices) {
      if (!hours.contains(end_ms % kDayMs)) continue;
      Day& day = days[(last_ms - end_ms) / kDayMs];
      day.memory.Merge(slice.memory);
      day.cpu.Merge(slice.cpu);
      day.hours.insert(end_ms);
    }
  }
  const auto is_partial = [&](const auto& day) {
    return 5 * day.second.hours.size() < 4 * hours.size();
  };
  if (!std::ranges::all_of(days, is_partial)) std::erase_if(days, is_partial);
  Observed observed;
  for (const auto& [days_back, day] : days) {
    if (day.memory.covered_ms > 0)
      Observe(observed, Figure::kMemoryPeak, day.memory.max, days_back % 7);
    if (has_mean_memory)
      Observe(observed, Figure::kMemoryMean, day.memory.Mean(Metric::kMemory), days_back % 7);
    Observe(observed, Figure::kCpuMean, day.cpu.Mean(Metric::kCpu), days_back % 7);
  }
  return observed;
}

int64_t CountUnits(const Observed& observed) {
  int64_t units = 0;
  for (const auto& [figure, values] : observed)
    units = std::max<int64_t>(units, std::ssize(values));
  return units;
}

double MeanOfReadings(const std::vector<Reading>& readings) {
  double sum = 0;
  for (const Reading& each : readings) sum += each.value;
  return sum / static_cast<double>(readings.size());
}

// Student's t times the deviation of the readings from what is expected of each. That is the mean
// of its side, or with `by_weekday` the earlier mean of its weekday, scaled for the later side.
Difference EstimateDifference(const std::vector<Reading>& before, const std::vector<Reading>& after,
                              bool by_weekday) {
  std::map<int64_t, std::vector<Reading>> alike;
  for (const Reading& each : before) alike[by_weekday ? each.weekday : 0].push_back(each);
  const auto usual = [&](const Reading& each) {
    const auto found = alike.find(by_weekday ? each.weekday : 0);
    return MeanOfReadings(found == alike.end() ? before : found->second);
  };
  Difference difference{.after = MeanOfReadings(after)};
  for (const Reading& each : after)
    difference.before += usual(each) / static_cast<double>(after.size());
  double squares = 0;
  for (const Reading& each : before) squares += std::pow(each.value - usual(each), 2);
  for (const Reading& each : after) {
    const double share = RatioIfKnown(usual(each), difference.before).value_or(1);
    squares += std::pow(each.value - (share * difference.after), 2);
  }
  const auto freedom = static_cast<double>(before.size() + after.size() - alike.size() - 1);
  if (freedom < 2) return difference;
  // The mean of a side with one reading is itself uncertain.
  const double uncertainty =
      (1 / static_cast<double>(before.size())) + (1 / static_cast<double>(after.size()));
  difference.spread =
      std::max(kLeastSpreadRatio * difference.before,
               StudentT(freedom) * std::sqrt(squares / freedom * std::max(1.0, uncertainty)));
  return difference;
}

Difference DifferenceOf(Figure figure, const std::vector<Reading>& before,
                        const std::vector<Reading>& after) {
  Difference difference = EstimateDifference(before, after, false);
  // Weekdays are matched where that cuts the spread by 30%, so quiet weekends are not noise.
  if (const Difference weekly = EstimateDifference(before, after, true);
      before.size() >= 6 && weekly.spread &&
      weekly.spread < ScaledIfKnown(difference.spread, 0.7)) {
    difference = weekly;
  }
  difference.figure = figure;
  const double least = kLeastSpreadRatio * difference.before;
  const double gain = difference.after - difference.before;
  if (std::abs(gain) <= difference.spread.value_or(least)) {
    difference.change = Change::kWithinSpread;
  } else if (difference.spread) {
    difference.change = gain > 0 ? Change::kMore : Change::kLess;
  }
  return difference;
}

}  // namespace

Change Comparison::Verdict() const {
  if (has_new_kills()) return Change::kMore;
  std::optional<Change> gravest;
  for (const Difference& each : differences) {
    if (each.figure != Figure::kWallTime) gravest = std::max(gravest, std::optional(each.change));
  }
  // Runs that were cut short use less, and that says nothing.
  if (gravest < Change::kMore && is_job && after.abnormal_runs == after.runs) gravest.reset();
  return gravest.value_or(Change::kUnknown);
}

bool Comparison::RoseByMoreThan(double ratio) const {
  return has_new_kills() || std::ranges::any_of(differences, [&](const Difference& each) {
           return each.figure != Figure::kWallTime && each.change != Change::kWithinSpread &&
                  each.after > (1 + ratio) * each.before;
         });
}

bool AreRunsOfAJob(const std::vector<const SlicedRun*>& runs) {
  if (runs.front()->container.identity.is_of_job()) return true;
  const Spans lives = LivesOf(runs);
  // One long pause between two releases of a service does not make it a job.
  return lives.size() > 2 &&
         ShareOfWindow({lives.front().from_ms, lives.back().to_ms}, lives) < 0.5;
}

Comparison CompareSides(const WorkloadKey& workload, const RunsOfSide& before,
                        const RunsOfSide& after) {
  std::vector<const SlicedRun*> all = before.runs;
  all.insert(all.end(), after.runs.begin(), after.runs.end());
  Comparison comparison{workload,
                        AreRunsOfAJob(all) && std::ranges::any_of(before.runs, HasFinished) &&
                            std::ranges::any_of(after.runs, HasFinished),
                        DescribeSide(before), DescribeSide(after)};
  const Observed earlier =
      comparison.is_job ? ObserveRuns(before.runs) : ObserveDays(before, after);
  const Observed later = comparison.is_job ? ObserveRuns(after.runs) : ObserveDays(after, before);
  comparison.before.units = CountUnits(earlier);
  comparison.after.units = CountUnits(later);
  for (const auto& [figure, values] : earlier) {
    if (later.contains(figure)) {
      comparison.differences.push_back(DifferenceOf(figure, values, later.at(figure)));
    }
  }
  return comparison;
}

}  // namespace headroom
