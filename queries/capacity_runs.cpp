#include "queries/capacity_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "queries/capacity_rows.h"
#include "queries/risk.h"
#include "schema/db/spells.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

Cursor RunsInWindow(const Portion& portion) {
  return portion.recording().db.Query(
      "SELECT id, container_id FROM _container WHERE (ended_ms IS NULL OR ended_ms > ?)"
      " AND started_ms <= ?",
      portion.plan().window.from_ms, portion.plan().window.to_ms);
}

struct Grant {
  int64_t spell = 0;
  Window valid;
  MaybeAmounts allocated;
  MaybeAmounts limit;
};

// The allocation during a row, as a mean over all of it.
struct MeanAllocation {
  double amount = 0;
  double share = 0;  // Of the row in which there was one.
};

// Adds one run's rows from each file in turn.
class RunMeter {
 public:
  using Visit = std::function<void(size_t, const RunStep&)>;

  RunMeter(const Grid& grid, int64_t to_ms, RunTrack& run, size_t index, const Visit& visit)
      : grid_(grid), to_ms_(to_ms), run_(run), index_(index), visit_(visit), placer_(Life()) {}

  void Open(const Portion& portion, int64_t row) {
    Connection& db = portion.recording().db;
    const Window& window = portion.plan().window;
    static const std::string sql = fmt::format(
        "SELECT l.spell, l.from_ms, l.to_ms, {} FROM _container_spell l WHERE l.container = ? AND"
        " (l.to_ms IS NULL OR l.to_ms >= ?) AND l.from_ms <= ? ORDER BY l.spell",
        LimitsColumns());
    grants_.clear();
    for (Cursor spell = db.Query(sql, row, window.from_ms, window.to_ms); spell.Next();) {
      const Limits limits = LimitsAt(spell, 3);
      const Window valid{spell.Int(1), spell.MaybeInt(2).value_or(INT64_MAX)};
      grants_.push_back({spell.Int(0),
                         valid,
                         AllocationOf(limits),
                         {limits.memory_bytes.in_effect, limits.cpu_cores.in_effect}});
      // A spell that starts at the window's very end has no sample in it.
      if (valid.from_ms >= limits_from_ms_ && (valid.from_ms < to_ms_ || grants_.size() == 1)) {
        limits_from_ms_ = valid.from_ms;
        run_.limits = limits;
      }
    }
    placer_ = RowPlacer(portion.TurnWithin(row, Life()));
    is_shared_ = portion.Shares(row);
  }

  void Add(const UseRow& use_row) {
    if (use_row.covered_ms <= 0) return;
    run_.covered_ms += use_row.covered_ms;
    last_ms_ = std::max(last_ms_, use_row.span.to_ms);
    run_.periods += use_row.periods;
    run_.throttled_periods += use_row.throttled_periods;
    run_.oom_kills += use_row.oom_kills;
    const auto found = std::ranges::lower_bound(grants_, use_row.spell, {}, &Grant::spell);
    const size_t grant = found - grants_.begin();
    const MaybeAmounts limit = found == grants_.end() ? MaybeAmounts{} : found->limit;
    // The last bucket may not be full.
    const Window watched{use_row.span.from_ms, std::min(use_row.span.to_ms, run_.LastWatchedMs())};
    PerResource<MeanAllocation> allocations;
    for (const Resource resource : kResources) {
      allocations[resource] = AllocationDuring(watched, grant, resource);
      AddToRun(run_.sides[resource], use_row.use[resource], allocations[resource]);
    }
    AddToSteps(use_row, allocations, limit);
    if (use_row.use.memory.known_ms > 0) {
      RaiseIfKnown(run_.highest_memory_ratio,
                   use_row.mixed_memory_ratio ? use_row.mixed_memory_ratio
                                              : RatioIfKnown(use_row.use.memory.max, limit.memory));
    }
    if (RatioIfKnown(use_row.use.cpu.mean, limit.cpu) >= kNearLimitRatio) {
      run_.cpu_pinned_ms += use_row.use.cpu.known_ms;
    }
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
      PerResource<double>& highest = max_of_partial_steps_[step_.step];
      for (const Resource resource : kResources) {
        RunStep::Side& side = step_.sides[resource];
        side.earlier_max = std::exchange(highest[resource], std::max(highest[resource], side.max));
      }
    }
    visit_(index_, step_);
    step_ = {};
  }

  // An import leaves a run open, or ends it at its last row, which may be an interval early.
  void Close(int64_t interval_ms) {
    Flush();
    const int64_t seen_ms = std::min(last_ms_, run_.LastWatchedMs());
    run_.running = seen_ms > to_ms_ - std::max(3 * interval_ms, kMinuteMs) &&
                   run_.container.ended_ms.value_or(INT64_MAX) > to_ms_ - interval_ms * 9 / 10;
  }

 private:
  [[nodiscard]] Window Life() const { return run_.container.LifeUpTo(to_ms_); }

  // A row names only its last spell, so the earlier ones within it are weighed by their time.
  [[nodiscard]] MeanAllocation AllocationDuring(const Window& span, size_t last,
                                                Resource resource) const {
    if (last >= grants_.size()) return {};
    MeanAllocation sum;
    double whole_ms = 0;
    for (size_t index = last + 1; index-- > 0;) {
      const Grant& grant = grants_[index];
      const auto weight_ms =
          static_cast<double>(std::max<int64_t>(1, OverlapMs(grant.valid, span)));
      whole_ms += weight_ms;
      if (const std::optional<double> amount = grant.allocated[resource]) {
        sum = {sum.amount + *amount * weight_ms, sum.share + weight_ms};
      }
      if (grant.valid.from_ms <= span.from_ms + kCoverageToleranceMs) break;
    }
    return {sum.amount / whole_ms, sum.share / whole_ms};
  }

  static void AddToRun(RunTrack::Side& side, const UseRow::Use& use,
                       const MeanAllocation& allocation) {
    if (use.known_ms == 0) return;
    side.known_ms += use.known_ms;
    side.used_ms += use.mean * use.known_ms;
    RaiseIfKnown(side.max, use.max);
    if (allocation.share == 0) return;
    side.used_of_allocated_ms += use.mean * use.known_ms * allocation.share;
    AddIfKnown(side.allocated_ms, allocation.amount * use.known_ms);
  }

  void AddToSteps(const UseRow& use_row, const PerResource<MeanAllocation>& allocations,
                  const MaybeAmounts& limit) {
    const Window placed = placer_.Place(use_row);
    for (size_t step = grid_.StepOf(placed.from_ms + 1); step < grid_.steps; ++step) {
      const Window span = grid_.Span(step);
      const Window part{std::max(span.from_ms, placed.from_ms), std::min(span.to_ms, placed.to_ms)};
      if (part.length_ms() <= 0) return;
      if (grid_.sampled_ms[step] == 0) continue;
      const double part_ms = std::min(use_row.covered_ms, static_cast<double>(part.length_ms()));
      if (step != step_.step) Flush();
      step_.step = step;
      step_.covered_ms += part_ms;
      for (const Resource resource : kResources) {
        const UseRow::Use& use = use_row.use[resource];
        const double known_ms = use.known_ms * (part_ms / use_row.covered_ms);
        RunStep::Side& side = step_.sides[resource];
        side.limit = limit[resource];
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
  RowPlacer placer_;
  std::vector<Grant> grants_;  // In the file being read, by spell.
  RunStep step_;
  bool is_shared_ = false;
  std::map<size_t, PerResource<double>> max_of_partial_steps_;  // Another file may have the rest.
  int64_t limits_from_ms_ = INT64_MIN;
  int64_t last_ms_ = INT64_MIN;
};

}  // namespace

Spend RunTrack::SpendOf(Resource resource) const {
  const auto per_hour = static_cast<double>(kHourMs * (resource == Resource::kMemory ? kGiB : 1));
  const Side& side = sides[resource];
  if (side.known_ms == 0) return {};
  if (!side.allocated_ms) return {.used_hours = side.used_ms / per_hour};
  return {*side.allocated_ms / per_hour, side.used_ms / per_hour,
          std::max(0.0, *side.allocated_ms - side.used_of_allocated_ms) / per_hour};
}

MaybeAmounts AllocationOf(const Limits& limits) {
  Allocation allocation = limits.Allocated();
  if (allocation.vcores && limits.requests.vcores) *allocation.vcores *= limits.cores_per_vcore;
  return {allocation.memory_bytes, allocation.vcores};
}

std::vector<RunTrack> FindRuns(std::span<const Portion> portions, const Selection& selection,
                               const NodeTracks& nodes) {
  std::vector<RunTrack> runs;
  std::unordered_set<std::string> found;
  for (const Portion& portion : portions) {
    for (Cursor rows = RunsInWindow(portion); rows.Next();) {
      if (found.contains(rows.Text(1))) continue;
      Container container = portion.ContainerAt(rows.Int(0));
      if (!selection.PassesFilters(container)) continue;
      const auto node = nodes.find(container.node);
      found.insert(rows.Text(1));
      runs.push_back({std::move(container), node == nodes.end() ? nullptr : &node->second});
    }
  }
  for (RunTrack& run : runs) run.nested = found.contains(run.container.identity.parent_id);
  return runs;
}

void MeasureRuns(std::span<const Portion> portions, const Grid& grid, std::vector<RunTrack>& runs,
                 const std::function<void(size_t, const RunStep&)>& visit) {
  if (grid.steps == 0) return;
  const Plan& plan = portions.front().plan();
  std::unordered_map<std::string, RunMeter> meters;
  for (size_t index = 0; index < runs.size(); ++index) {
    meters.try_emplace(runs[index].container.identity.container_id, grid, plan.window.to_ms,
                       runs[index], index, visit);
  }
  for (const Portion& portion : portions) {
    std::unordered_map<int64_t, RunMeter*> by_row;
    for (Cursor rows = RunsInWindow(portion); rows.Next();) {
      const auto meter = meters.find(rows.Text(1));
      if (meter == meters.end()) continue;
      meter->second.Open(portion, rows.Int(0));
      by_row[rows.Int(0)] = &meter->second;
    }
    ScanUseRows(portion, [&](const UseRow& use_row) {
      if (const auto meter = by_row.find(use_row.member); meter != by_row.end()) {
        meter->second->Add(use_row);
      }
    });
    const int64_t interval_ms = portion.recording().interval_ms.value_or(plan.resolution_ms);
    for (const auto& [row, meter] : by_row) meter->Close(interval_ms);
  }
}

}  // namespace headroom
