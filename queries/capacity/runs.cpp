#include "queries/capacity/runs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>
#include <utility>

#include "queries/capacity/risk.h"
#include "queries/capacity/row_placer.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

// One resource during a row.
struct RowUse {
  double known_ms = 0;  // 0 if it is unknown.
  double mean = 0;
  double max = 0;
};

RowUse UseDuring(const ScanRow& row, Resource resource) {
  const Aggregate part = row.Of(UseMetric(resource));
  return {static_cast<double>(part.covered_ms), part.Mean(UseMetric(resource)).value_or(0),
          part.max};
}

// The allocation during a row, as a mean over all of it.
struct MeanAllocation {
  double amount = 0;
  double share = 0;  // Of the row in which there was one.
};

// Adds the rows that one file has of a run.
class RunMeter {
 public:
  using Visit = std::function<void(size_t, const RunStep&)>;

  RunMeter(const Grid& grid, int64_t to_ms, RunTrack& run, const ScanRow& first, const Visit& visit)
      : grid_(grid),
        to_ms_(to_ms),
        run_(run),
        index_(first.index),
        visit_(visit),
        is_shared_(!first.slice->claim.owned.empty()),
        placer_(OwnedLife(*first.slice)) {}

  void Add(const ScanRow& row) {
    using enum Metric;
    if (row.covered_ms() <= 0) return;
    run_.covered_ms += static_cast<double>(row.covered_ms());
    run_.periods += row.Of(kCpuPeriods).sum;
    run_.throttled_periods += row.Of(kCpuThrottledPeriods).sum;
    run_.oom_kills += row.Of(kOomKills).sum;
    if (const Limits& limits = row.limits(); &limits != std::exchange(limits_, &limits)) {
      limit_ = {limits.memory_bytes.in_effect, limits.cpu_cores.in_effect};
      allocated_ = AllocationOf(limits);
    }
    PerResource<RowUse> uses;
    PerResource<MeanAllocation> allocations;
    for (const Resource resource : kResources) {
      uses[resource] = UseDuring(row, resource);
      allocations[resource] = AllocationDuring(row, resource);
      AddToRun(run_.sides[resource], uses[resource], allocations[resource]);
    }
    AddToSteps(row, uses, allocations);
    AddStrain(row, uses.memory);
  }

  void Flush() {
    if (step_.covered_ms == 0) return;
    if (const RunStep::Side& memory = step_.sides.memory; memory.known_ms > 0) {
      const int64_t at_ms = std::min(grid_.Span(step_.step).to_ms, to_ms_);
      for (size_t index = 0; index < kGrowthSpansMs.size(); ++index) {
        if (to_ms_ - at_ms >= kGrowthSpansMs[index]) break;
        auto& [line, span] = run_.growth[index];
        span = line.count() == 0
                   ? Window{at_ms, at_ms}
                   : Window{std::min(span.from_ms, at_ms), std::max(span.to_ms, at_ms)};
        line.Add(static_cast<double>(at_ms - to_ms_), memory.used_ms / memory.known_ms);
      }
    }
    if (is_shared_ && step_.covered_ms < grid_.sampled_ms[step_.step]) {
      PerResource<double>& highest = run_.max_of_partial_steps[step_.step];
      for (const Resource resource : kResources) {
        RunStep::Side& side = step_.sides[resource];
        side.earlier_max = std::exchange(highest[resource], std::max(highest[resource], side.max));
      }
    }
    visit_(index_, step_);
    step_ = {};
  }

 private:
  [[nodiscard]] Window OwnedLife(const FileSlice& slice) const {
    const Window life = run_.container->LifeUpTo(to_ms_);
    const Spans& owned = slice.claim.owned;
    return owned.empty() ? life : Intersection(life, {owned.front().from_ms, owned.back().to_ms});
  }

  void AddStrain(const ScanRow& row, const RowUse& memory) {
    using enum Metric;
    const auto note = [&](int64_t& last_ms) {
      last_ms = std::max(last_ms, std::min(row.end_ms, to_ms_));
    };
    const Aggregate ratio = row.Of(kMemoryUsedRatio);
    const std::optional<double> used_ratio =
        ratio.covered_ms > 0 ? ratio.max : RatioIfKnown(memory.max, limit_.memory);
    if (memory.known_ms > 0) RaiseIfKnown(run_.highest_memory_ratio, used_ratio);
    const bool is_near = memory.known_ms > 0 && used_ratio >= kNearLimitRatio;
    const bool is_killed = row.Of(kOomKills).sum > 0;
    if (is_near) note(run_.near_memory_limit_ms);
    if (is_killed) note(run_.killed_ms);
    if (is_near || is_killed) {
      // The row's last limit may be the one that was set in answer.
      RaiseIfKnown(run_.tight_limit_bytes,
                   is_near ? RatioIfKnown(memory.max, used_ratio) : limit_.memory);
    }
    const Aggregate cpu = row.Of(kCpu);
    const bool is_pinned =
        cpu.covered_ms > 0 && RatioIfKnown(cpu.max, limit_.cpu) >= kNearLimitRatio;
    if (is_pinned) {
      run_.cpu_pinned_ms += static_cast<double>(cpu.covered_ms);
      if (RatioIfKnown(cpu.min, limit_.cpu) < kNearLimitRatio) run_.is_pinned_time_unsure = true;
    }
    if (is_pinned || RatioIfKnown(row.Of(kCpuThrottledPeriods).sum, row.Of(kCpuPeriods).sum) >=
                         kThrottledRatio) {
      note(run_.short_of_cpu_ms);
    }
  }

  // A row names only its last limits, so the earlier ones within it are weighed by their time.
  [[nodiscard]] MeanAllocation AllocationDuring(const ScanRow& row, Resource resource) const {
    const std::vector<Versioned<Limits>>& versions = row.slice->limits;
    if (versions.size() == 1)
      return {allocated_[resource].value_or(0), allocated_[resource] ? 1.0 : 0};
    auto version = std::ranges::lower_bound(versions, row.version, {}, &Versioned<Limits>::number);
    if (version == versions.end()) return {};
    // The last bucket may not be full.
    const Window span{row.span().from_ms, std::min(row.end_ms, run_.LastWatchedMs())};
    MeanAllocation sum;
    double whole_ms = 0;
    for (;; --version) {
      const auto weight_ms =
          static_cast<double>(std::max<int64_t>(1, OverlapMs(version->valid, span)));
      whole_ms += weight_ms;
      const bool is_last = version->value.get() == limits_;
      if (const std::optional<double> amount =
              (is_last ? allocated_ : AllocationOf(*version->value))[resource]) {
        sum = {sum.amount + *amount * weight_ms, sum.share + weight_ms};
      }
      if (version == versions.begin() ||
          version->valid.from_ms <= span.from_ms + kCoverageToleranceMs)
        break;
    }
    return {sum.amount / whole_ms, sum.share / whole_ms};
  }

  static void AddToRun(RunTrack::Side& side, const RowUse& use, const MeanAllocation& allocation) {
    if (use.known_ms == 0) return;
    side.known_ms += use.known_ms;
    side.used_ms += use.mean * use.known_ms;
    RaiseIfKnown(side.max, use.max);
    if (allocation.share == 0) return;
    side.used_of_allocated_ms += use.mean * use.known_ms * allocation.share;
    AddIfKnown(side.allocated_ms, allocation.amount * use.known_ms);
  }

  void AddToSteps(const ScanRow& row, const PerResource<RowUse>& uses,
                  const PerResource<MeanAllocation>& allocations) {
    const Window placed = placer_.Place(row);
    const auto covered_ms = static_cast<double>(row.covered_ms());
    for (size_t step = grid_.StepOf(placed.from_ms + 1); step < grid_.steps; ++step) {
      const Window part = Intersection(grid_.Span(step), placed);
      if (part.length_ms() <= 0) return;
      if (grid_.sampled_ms[step] == 0) continue;
      const double part_ms = std::min(covered_ms, static_cast<double>(part.length_ms()));
      if (step != step_.step) Flush();
      step_.step = step;
      step_.covered_ms += part_ms;
      for (const Resource resource : kResources) {
        const RowUse& use = uses[resource];
        const double known_ms = use.known_ms * (part_ms / covered_ms);
        RunStep::Side& side = step_.sides[resource];
        side.limit = limit_[resource];
        side.has_allocation = side.has_allocation || allocations[resource].share > 0;
        side.allocated_ms += allocations[resource].amount * part_ms;
        side.known_ms += known_ms;
        side.used_ms += use.mean * known_ms;
        if (known_ms > 0) side.max = std::max(side.max, use.max);
      }
    }
  }

  const Grid& grid_;
  int64_t to_ms_;
  RunTrack& run_;
  size_t index_;
  const Visit& visit_;
  bool is_shared_;
  RowPlacer placer_;
  RunStep step_;
  const Limits* limits_ = nullptr;  // Of the latest row, like the next two.
  MaybeAmounts limit_;
  MaybeAmounts allocated_;
};

// So far all of a row counts if any of it was near the limit. Histograms tell how much was.
void SettlePinnedTime(Fleet& fleet, const Window& window, const std::deque<Run>& runs,
                      std::vector<RunTrack>& tracks) {
  std::vector<const Series*> series;
  std::vector<RunTrack*> unsure;
  for (size_t index = 0; index < runs.size(); ++index) {
    RunTrack& track = tracks[index];
    if (!track.is_pinned_time_unsure) continue;
    series.push_back(&runs[index]);
    unsure.push_back(&track);
  }
  if (unsure.empty()) return;
  std::vector<std::pair<double, double>> pinned_and_known_ms(unsure.size());
  Scan(fleet, Subject::kContainer,
       PlanWindow(fleet, window, {.histograms = true, .coarsest = Tier::kHour}), series,
       {{{Metric::kCpu}, true}, [&](const ScanRow& row) {
          const Aggregate cpu = row.Of(Metric::kCpu);
          const double near_cores =
              kNearLimitRatio * row.limits().cpu_cores.in_effect.value_or(HUGE_VAL);
          auto& [pinned_ms, known_ms] = pinned_and_known_ms[row.index];
          known_ms += static_cast<double>(cpu.covered_ms);
          if (cpu.min >= near_cores) {
            pinned_ms += static_cast<double>(cpu.covered_ms);
          } else if (cpu.max >= near_cores) {
            pinned_ms += static_cast<double>(row.rollup->histograms[0].WeightAboveMs(near_cores));
          }
        }});
  for (size_t index = 0; index < unsure.size(); ++index) {
    const auto [pinned_ms, known_ms] = pinned_and_known_ms[index];
    unsure[index]->cpu_pinned_ms =
        RatioIfKnown(pinned_ms, known_ms).value_or(0) * unsure[index]->sides.cpu.known_ms;
  }
}

}  // namespace

Spend RunTrack::SpendOf(Resource resource) const {
  const auto per_hour = static_cast<double>(kHourMs * (resource == Resource::kMemory ? kGiB : 1));
  const Side& side = sides[resource];
  if (side.known_ms == 0) return {};
  if (!side.allocated_ms) return {.used_hours = side.used_ms / per_hour};
  if (resource == Resource::kMemory && is_short_of_memory) {
    return {*side.allocated_ms / per_hour, side.used_ms / per_hour, 0};
  }
  return {*side.allocated_ms / per_hour, side.used_ms / per_hour,
          std::max(0.0, *side.allocated_ms - side.used_of_allocated_ms) / per_hour};
}

MaybeAmounts AllocationOf(const Limits& limits) {
  Allocation allocation = limits.Allocated();
  if (allocation.vcores && limits.requests.vcores) *allocation.vcores *= limits.cores_per_vcore;
  return {allocation.memory_bytes, allocation.vcores};
}

std::vector<RunTrack> TrackRuns(const std::deque<Run>& runs, const NodeTracks& nodes,
                                int64_t to_ms) {
  std::unordered_set<std::string_view> ids;
  for (const Run& run : runs) ids.insert(run.container.identity.container_id);
  std::vector<RunTrack> tracks;
  tracks.reserve(runs.size());
  for (const Run& run : runs) {
    const auto node = nodes.find(run.container.node);
    tracks.push_back({.container = &run.container,
                      .node = node == nodes.end() ? nullptr : &node->second,
                      .nested = ids.contains(run.container.identity.parent_id),
                      .running = run.StateAt(to_ms) == RunState::kRunning,
                      .limits = &run.LimitsAt(to_ms)});
  }
  return tracks;
}

void MeasureRuns(Fleet& fleet, const Plan& plan, const Grid& grid, const std::deque<Run>& runs,
                 std::vector<RunTrack>& tracks,
                 const std::function<void(size_t, const RunStep&)>& visit) {
  if (grid.steps == 0) return;
  std::vector<std::unique_ptr<RunMeter>> meters(runs.size());
  std::vector<size_t> in_file;
  using enum Metric;
  Fold fold{{{kMemory, kCpu, kMemoryUsedRatio, kCpuPeriods, kCpuThrottledPeriods, kOomKills}}};
  fold.add = [&](const ScanRow& row) {
    std::unique_ptr<RunMeter>& meter = meters[row.index];
    if (!meter) {
      meter = std::make_unique<RunMeter>(grid, plan.window.to_ms, tracks[row.index], row, visit);
      in_file.push_back(row.index);
    }
    meter->Add(row);
  };
  fold.finish_file = [&](size_t /*file*/, FileReader& /*reader*/) {
    for (const size_t index : std::exchange(in_file, {}))
      std::exchange(meters[index], nullptr)->Flush();
  };
  Scan(fleet, Subject::kContainer, plan, SeriesOf(runs), fold);
  SettlePinnedTime(fleet, plan.window, runs, tracks);
}

}  // namespace headroom
