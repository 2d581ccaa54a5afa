#include "queries/alerts/watch.h"

#include <algorithm>
#include <map>

namespace headroom {
namespace {

// A strain must stay away for this long before its alert resolves, or it would come and go.
constexpr int64_t kStrainLastsMs = 5 * kMinuteMs;
// A nearly idle container has few periods, and one that is throttled would be a large share.
constexpr double kFewestThrottledPeriodsPerSecond = 0.5;

// Two weeks of every sample would take seven times as long as the two days that are rows.
constexpr int64_t kLongestUnpackedMs = 2 * kDayMs;

// Raw samples as far back as all files have them, and five-minute rows before that.
std::vector<Plan> FinestPlans(Fleet& fleet, const Window& window) {
  int64_t raw_from_ms = window.from_ms;
  const Window early{window.from_ms,
                     FloorTo(window.to_ms - kLongestUnpackedMs, SpanMs(Tier::kFiveMinutes))};
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    if (early.length_ms() > 0 && reader.HasPackedSamples(early))
      raw_from_ms = std::max(raw_from_ms, early.to_ms);
    if (const std::optional<int64_t> expired_ms = reader.RawExpiredUpToMs(window)) {
      raw_from_ms = std::max(raw_from_ms, CeilTo(*expired_ms, SpanMs(Tier::kFiveMinutes)));
    }
  });
  raw_from_ms = std::min(raw_from_ms, window.to_ms);
  std::vector<Plan> plans;
  for (const auto& [tier, part] : {Segment{Tier::kFiveMinutes, {window.from_ms, raw_from_ms}},
                                   Segment{Tier::kRaw, {raw_from_ms, window.to_ms}}}) {
    if (part.length_ms() > 0) plans.push_back(PlanWindow(fleet, part, {.coarsest = tier}));
  }
  return plans;
}

// An episode may have begun half a span ago, after a day of history.
std::vector<Plan> HistoryPlans(Fleet& fleet, int64_t to_ms) {
  const int64_t from_ms =
      FloorTo(to_ms - (GrowthWatch::kLongestSpanMs / 2) - GrowthWatch::kHistoryMs, kHourMs);
  const int64_t hours_to_ms = FloorTo(to_ms - (3 * kHourMs), kHourMs);
  const int64_t raw_from_ms = FloorTo(to_ms - (10 * kMinuteMs), SpanMs(Tier::kFiveMinutes));
  return {PlanWindow(fleet, {from_ms, hours_to_ms}, {.coarsest = Tier::kHour}),
          PlanWindow(fleet, {hours_to_ms, raw_from_ms}, {.coarsest = Tier::kFiveMinutes}),
          PlanWindow(fleet, {raw_from_ms, to_ms}, {.coarsest = Tier::kRaw})};
}

}  // namespace

void Watch::Describe(const Container& container, const AlertRules& rules) {
  using enum AlertKind;
  container_ = container;
  memory_settings_ =
      rules.For(subject_ == Subject::kNode ? kNodeMemorySoon : kMemoryLimitSoon, container);
  throttled_settings_ = rules.For(kThrottled, container);
  pressure_settings_ = rules.For(kMemoryPressure, container);
  pids_settings_ = rules.For(kPidsLimitSoon, container);
}

Watch::Row Watch::RowOf(Subject subject, const ScanRow& row) {
  using enum Metric;
  const auto extreme = [&](double Aggregate::* which) {
    return [&row, which](Metric metric) {
      const Aggregate part = row.Of(metric);
      return part.covered_ms > 0 ? std::optional(part.*which) : std::nullopt;
    };
  };
  Row taken{row.span(), row.covered_ms(), UnreclaimableBytes(extreme(&Aggregate::min)),
            UnreclaimableBytes(extreme(&Aggregate::max))};
  if (subject == Subject::kNode) {
    taken.limit_bytes = row.capacity().total_memory_bytes;
    return taken;
  }
  const Limits& limits = row.limits();
  taken.limit_bytes = limits.memory_bytes.in_effect;
  taken.pids = extreme(&Aggregate::max)(kPids);
  taken.pids_limit = limits.pids;
  taken.cpu_limit_cores = limits.cpu_cores.in_effect;
  taken.periods = row.Of(kCpuPeriods).sum;
  taken.throttled_periods = row.Of(kCpuThrottledPeriods).sum;
  taken.stalled_ms = row.Of(kMemoryPressure).sum / 1000;
  taken.forks_refused = row.Of(kForksRefused).sum;
  // A bucket's extremes may be from before its last limits.
  if (row.rollup != nullptr && row.rollup->mixed_versions)
    taken.limit_bytes = taken.pids_limit = std::nullopt;
  return taken;
}

void Watch::Feed(Fleet& fleet, Subject subject, const Window& window,
                 std::span<const Series* const> series, std::span<Watch* const> watches) {
  using enum Metric;
  Projection projection{{kMemory}};
  if (subject == Subject::kContainer) {
    projection.metrics = {kCpuPeriods,  kCpuThrottledPeriods, kMemory,
                          kMemoryAnon,  kMemoryPressure,      kPids,
                          kMemoryShmem, kMemoryKernel,        kMemoryKernelReclaimable,
                          kForksRefused};
  }
  const auto scan = [&](const std::vector<Plan>& plans, std::span<const Series* const> scanned,
                        std::span<Watch* const> fed) {
    for (const Plan& plan : plans) {
      // The rows of a series in several files come file by file, and must be put in order.
      std::map<size_t, std::vector<Row>> unordered;
      Scan(fleet, subject, plan, scanned, {projection, [&](const ScanRow& row) {
                                             const Row taken = RowOf(subject, row);
                                             scanned[row.index]->slices.size() > 1
                                                 ? unordered[row.index].push_back(taken)
                                                 : fed[row.index]->Add(taken);
                                           }});
      for (auto& [index, rows] : unordered) {
        std::ranges::sort(rows, {}, [](const Row& row) { return row.span.to_ms; });
        for (const Row& row : rows) fed[index]->Add(row);
      }
    }
  };

  std::vector<const Series*> new_series;
  std::vector<Watch*> new_watches;
  for (size_t index = 0; index < watches.size(); ++index) {
    if (watches[index]->fed_to_ms_) continue;
    new_series.push_back(series[index]);
    new_watches.push_back(watches[index]);
  }
  if (!new_watches.empty()) scan(HistoryPlans(fleet, window.from_ms), new_series, new_watches);
  if (!watches.empty()) scan(FinestPlans(fleet, window), series, watches);
}

void Watch::Add(const Row& row) {
  // Plans overlap where their edges have expired.
  if (row.span.to_ms <= fed_to_ms_) return;
  fed_to_ms_ = row.span.to_ms;
  if (follows_memory_ && row.low_bytes && row.high_bytes) {
    growth_.Add(row.span, *row.low_bytes, *row.high_bytes, row.limit_bytes, memory_settings_);
  }
  subject_ == Subject::kNode ? JudgeNodeMemory(row) : JudgeStrain(row);
}

// A container may sit at its limit for good, but on a full machine the next start is a kill.
void Watch::JudgeNodeMemory(const Row& row) {
  constexpr double kFullRatio = 0.95;
  const double least_ratio = std::max(kFullRatio, memory_settings_.above_ratio);
  if (!memory_settings_.is_on ||
      RatioIfKnown(row.high_bytes, row.limit_bytes).value_or(0) < least_ratio)
    return;
  const std::vector<Episode>& episodes = growth_.episodes;
  const bool has_just_fired =
      !episodes.empty() && episodes.back().latest.span.to_ms == row.span.to_ms;
  Fire(growth_.episodes, row.span.from_ms,
       has_just_fired ? episodes.back().latest
                      : AlertFigures{row.span, row.high_bytes.value_or(0), row.limit_bytes},
       kStrainLastsMs);
}

void Watch::JudgeStrain(const Row& row) {
  const int64_t since_ms = row.span.from_ms;
  const auto throttling =
      throttling_.Add({row.span, row.throttled_periods, row.periods}, throttled_settings_.for_ms);
  if (throttled_settings_.is_on && throttling && row.throttled_periods > 0 &&
      throttling->part >=
          std::max(throttled_settings_.above_ratio * throttling->whole,
                   kFewestThrottledPeriodsPerSecond * ToSeconds(throttling->span.length_ms()))) {
    Fire(throttled_episodes_, since_ms,
         {throttling->span, throttling->part / throttling->whole, row.cpu_limit_cores},
         kStrainLastsMs);
  }

  const auto pressure = pressure_.Add(
      {row.span, row.stalled_ms, static_cast<double>(row.covered_ms)}, pressure_settings_.for_ms);
  if (pressure_settings_.is_on && pressure && row.stalled_ms > 0 &&
      pressure->part >= pressure_settings_.above_ratio * pressure->whole) {
    Fire(pressure_episodes_, since_ms,
         {pressure->span, pressure->part / pressure->whole, row.limit_bytes}, kStrainLastsMs);
  }

  if (pids_settings_.is_on && (row.forks_refused > 0 || RatioIfKnown(row.pids, row.pids_limit) >=
                                                            pids_settings_.above_ratio)) {
    const bool goes_on = !pids_episodes_.empty() && pids_episodes_.back().until_ms >= since_ms;
    Fire(pids_episodes_, since_ms,
         {.span = row.span,
          .value = row.pids.value_or(0),
          .limit = row.pids_limit,
          .forks_refused =
              row.forks_refused + (goes_on ? pids_episodes_.back().latest.forks_refused : 0)},
         kStrainLastsMs);
  }
}

std::optional<Watch::TrailingRatio::Sums> Watch::TrailingRatio::Add(const Sums& more,
                                                                    int64_t duration_ms) {
  constexpr int64_t kCells = 20;
  const int64_t cell_ms = duration_ms / kCells;
  if (cells_.empty() || CeilTo(cells_.back().span.to_ms, cell_ms) < more.span.to_ms) {
    cells_.push_back(more);
  } else {
    Sums& cell = cells_.back();
    cell = {{cell.span.from_ms, more.span.to_ms}, cell.part + more.part, cell.whole + more.whole};
  }
  const int64_t from_ms = more.span.to_ms - duration_ms;
  std::erase_if(cells_, [&](const Sums& cell) { return cell.span.to_ms <= from_ms; });
  if (cells_.front().span.from_ms > from_ms + cell_ms) return std::nullopt;
  Sums sums{{cells_.front().span.from_ms, more.span.to_ms}};
  for (const Sums& cell : cells_) {
    sums.part += cell.part;
    sums.whole += cell.whole;
  }
  return sums.whole > 0 ? std::optional(sums) : std::nullopt;
}

void Watch::AddAlerts(std::vector<Alert>& alerts) const {
  using enum AlertKind;
  for (const auto& [kind, episodes] :
       {std::pair(subject_ == Subject::kNode ? kNodeMemorySoon : kMemoryLimitSoon,
                  &growth_.episodes),
        std::pair(kThrottled, &throttled_episodes_),
        std::pair(kMemoryPressure, &pressure_episodes_),
        std::pair(kPidsLimitSoon, &pids_episodes_)}) {
    for (Episode episode : *episodes) {
      const int64_t ended_ms = std::max(container_.ended_ms.value_or(INT64_MAX),
                                        container_.ending.exited_ms.value_or(0));
      // A bucket ends after the run that ended within it.
      episode.until_ms = std::min(episode.until_ms, ended_ms);
      episode.from_ms = std::min(episode.from_ms, episode.until_ms);
      alerts.push_back({episode, kind, container_});
    }
  }
}

bool Watch::ForgetUpTo(int64_t unix_ms) {
  bool has_any = false;
  for (auto* episodes :
       {&growth_.episodes, &throttled_episodes_, &pressure_episodes_, &pids_episodes_}) {
    std::erase_if(*episodes, [&](const Episode& episode) {
      return std::min(episode.until_ms, container_.ended_ms.value_or(INT64_MAX)) <= unix_ms;
    });
    has_any = has_any || !episodes->empty();
  }
  return has_any;
}

}  // namespace headroom
