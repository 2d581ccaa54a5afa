#include "queries/advice/sliced_runs.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "queries/read/scan.h"
#include "schema/model/json.h"
#include "schema/model/known.h"

namespace headroom {
namespace {

// What goes into a slice, and is not kept in it.
struct SliceDraft {
  Aggregate usage, file;
  double kills = 0;
  int64_t last_ms = INT64_MIN;
};

struct RunDraft {
  std::map<int64_t, SliceDraft> slices;
  bool has_logged_kills = false;
  std::optional<int64_t> oom_exit_ms;
};

void AddToSlice(const ScanRow& row, Slice& slice, SliceDraft& draft) {
  using enum Metric;
  slice.memory.Merge(row.Of(kMemory));
  slice.cpu.Merge(row.Of(kCpu));
  slice.samples += row.samples();
  if (const Aggregate peak = row.Of(kMemoryPeak); peak.covered_ms > 0) {
    RaiseIfKnown(slice.kernel_peak_bytes, peak.max);
  }
  slice.cpu_periods += row.Of(kCpuPeriods).sum;
  slice.throttled_periods += row.Of(kCpuThrottledPeriods).sum;
  static_assert(kDistributedMetrics[0] == kCpu);
  if (row.sample == nullptr) {
    slice.cpu_histogram.Merge(row.rollup->histograms[0]);
  } else if (const std::optional<double> cores = row.sample->Value(kCpu)) {
    slice.cpu_histogram.Add(*cores, row.covered_ms());
  }
  draft.usage.Merge(row.Of(kMemoryUsage));
  draft.file.Merge(row.Of(kMemoryFile));
  draft.kills += row.Of(kOomKills).sum;
  slice.cache_bytes =
      draft.usage.covered_ms > 0 ? draft.usage.max - slice.memory.max : draft.file.max;
  if (row.end_ms < draft.last_ms) return;
  draft.last_ms = row.end_ms;
  slice.limits = row.limits();
}

// One of a run's limits over a span.
struct LimitRange {
  std::optional<double> lowest_own;
  std::optional<double> highest_own;
  std::optional<double> highest;  // In effect. Absent if it had none for a part of the span.
};

LimitRange RangeOfLimit(const Run& run, Limit Limits::* member, const Window& span) {
  LimitRange range;
  bool is_bounded = true;
  for (const FileSlice& slice : run.slices) {
    for (const Versioned<Limits>& version : slice.limits) {
      if (version.valid.from_ms >= span.to_ms || version.valid.to_ms <= span.from_ms) continue;
      const Limit& limit = *version.value.*member;
      is_bounded = is_bounded && limit.in_effect;
      RaiseIfKnown(range.highest, limit.in_effect);
      if (limit.state != LimitState::kSet) continue;
      RaiseIfKnown(range.highest_own, limit.in_effect);
      if (!range.lowest_own || limit.in_effect < range.lowest_own)
        range.lowest_own = limit.in_effect;
    }
  }
  if (!is_bounded) range.highest.reset();
  return range;
}

// Unlike the samples, a recorder's events say whose limit it was, and how high.
void AddLoggedKill(const StoredEvent& event, const Run& run, SlicedRun& sliced, RunDraft& draft) {
  const Json detail = Json::parse(event.detail_json);
  const auto number = [&](const char* path) -> std::optional<double> {
    const Json value = detail.value(Json::json_pointer(path), Json());
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  };
  if (event.kind == "exit") {
    if (detail.value("oom_killed", Json()) == true) draft.oom_exit_ms = event.unix_ms;
    return;
  }
  draft.has_logged_kills = true;
  // A guess among several suspects is no reason to change a limit.
  if (number("/suspects") > 1) return;
  KillOfRun& kill = sliced.kills[event.unix_ms];
  const Json whose_limit = detail.value("limit", Json());
  const std::optional<double> limit_bytes = number("/memory_limit_bytes");
  kill.count += number("/kills").value_or(1);
  kill.inferred = detail.value("inferred", Json()) == true;
  RaiseIfKnown(kill.victim_bytes, number("/victim/rss_bytes"));
  const LimitRange then =
      RangeOfLimit(run, &Limits::memory_bytes, {event.unix_ms - 1, event.unix_ms});
  if (whose_limit == "parent") {
    RaiseIfKnown(kill.highest_limit_bytes, then.highest ? then.highest : limit_bytes);
  } else if (whose_limit.is_null() || whose_limit == "own") {
    RaiseIfKnown(kill.own_limit_bytes, limit_bytes ? limit_bytes : then.lowest_own);
    RaiseIfKnown(kill.highest_limit_bytes, kill.own_limit_bytes);
  }
}

// One kill can show as an event, in a sample's counter and in the exit. It is counted from the
// first of those that exists.
void AddUnloggedKills(const Run& run, const RunDraft& draft, const SlicedRuns& all,
                      SlicedRun& sliced) {
  if (draft.has_logged_kills) return;
  for (const auto& [end_ms, each] : draft.slices) {
    if (each.kills == 0) continue;
    const Window span{end_ms - all.slice_ms, std::min(end_ms, all.plan.window.to_ms)};
    // The lowest limit of the span is blamed. Blaming the last one would raise the advice again
    // each time that it was followed.
    const LimitRange range = RangeOfLimit(run, &Limits::memory_bytes, span);
    sliced.kills[span.to_ms] = {each.kills, range.lowest_own,
                                range.highest_own ? range.highest_own : range.highest};
  }
  if (sliced.kills.empty() && draft.oom_exit_ms && !run.container.ending.inferred) {
    const Limit& limit = run.LimitsAt(kAllTime.to_ms).memory_bytes;
    sliced.kills[*draft.oom_exit_ms] = {
        1, limit.state == LimitState::kSet ? limit.own : std::nullopt, limit.in_effect};
  }
}

// A tree's limits are not enforced, and its summed RSS counts shared pages many times.
bool IsProcessTree(const Identity& identity) {
  return identity.runtime == "process" || identity.runtime == "yarn" ||
         identity.memory_basis == "rss" || identity.memory_basis == "pss";
}

void BoundSlice(const Run& run, const Capacity& machine, const Window& span, Slice& slice) {
  const auto bound = [&](Limit Limits::* member, double used, std::optional<double> installed) {
    std::optional<double> most = (slice.limits.*member).in_effect;
    // An earlier limit of the span may have been higher.
    if (most && used > *most) most = RangeOfLimit(run, member, span).highest;
    return installed && (!most || installed < most) ? installed : most;
  };
  slice.most_memory_bytes =
      bound(&Limits::memory_bytes, slice.memory.max, machine.total_memory_bytes);
  slice.most_cpu_cores = bound(&Limits::cpu_cores, slice.cpu.max, machine.total_cpu_cores);
}

// The largest that the run's node has been, since machines are resized.
Capacity LargestMachine(const Run& run) {
  Capacity largest;
  for (const FileSlice& slice : run.slices) {
    for (const Versioned<Capacity>& version : slice.node->capacities) {
      RaiseIfKnown(largest.total_memory_bytes, version.value->total_memory_bytes);
      RaiseIfKnown(largest.total_cpu_cores, version.value->total_cpu_cores);
    }
  }
  return largest;
}

void FinishRun(const Run& run, const SlicedRuns& all, SlicedRun& sliced) {
  const Window& window = all.plan.window;
  sliced.running = run.StateAt(window.to_ms) == RunState::kRunning;
  sliced.node_cores =
      VersionNumbered(run.slices[run.last_slice].node->capacities, INT64_MAX).AllocatableCores();
  Window& life = sliced.life = Intersection(run.container.LifeUpTo(run.KnownUntilMs()), window);
  if (sliced.slices.empty()) {
    sliced.limits_if_sliceless = run.LimitsAt(kAllTime.to_ms);
  } else {
    life = Intersection(
        life, {sliced.slices.begin()->first - all.slice_ms, sliced.slices.rbegin()->first});
  }
  life.to_ms = std::max(life.to_ms, life.from_ms);
  if (IsProcessTree(run.container.identity)) return;
  const Capacity machine = LargestMachine(run);
  for (auto& [end_ms, slice] : sliced.slices) {
    BoundSlice(run, machine, {end_ms - all.slice_ms, end_ms}, slice);
  }
}

// In an imported run that is mostly gaps, each stretch of two or more rows is taken for a run.
void FindBursts(Fleet& fleet, const std::deque<Run>& runs, SlicedRuns& all) {
  std::vector<const Series*> sparse;
  std::vector<SlicedRun*> sliced;
  for (size_t index = 0; index < runs.size(); ++index) {
    SlicedRun& run = all.runs[index];
    if (!runs[index].slices.front().node->has_samples && !run.slices.empty() &&
        2 * run.CoveredMs() < run.life.length_ms()) {
      sparse.push_back(&runs[index]);
      sliced.push_back(&run);
    }
  }
  std::vector<std::pair<int64_t, int64_t>> bursts(sparse.size(), {kAllTime.from_ms, 0});
  const Window& window = all.plan.window;
  Scan(fleet, Subject::kContainer, {window, {{Tier::kRaw, window}}}, sparse,
       {{{Metric::kMemory}}, [&](const ScanRow& row) {
          auto& [end_ms, rows] = bursts[row.index];
          rows = row.span().from_ms - end_ms < kScheduledPauseMs ? rows + 1 : 1;
          end_ms = row.end_ms;
          std::vector<int64_t>& ends_ms = sliced[row.index]->burst_ends_ms;
          if (rows > 2) ends_ms.pop_back();
          if (rows >= 2) ends_ms.push_back(end_ms);
        }});
}

// Daily slices would take five days to show a leak.
void ReadRecentPeaks(Fleet& fleet, const std::deque<Run>& runs, SlicedRuns& all) {
  std::vector<const Series*> running;
  std::vector<SlicedRun*> sliced;
  for (size_t index = 0; index < runs.size(); ++index) {
    if (!all.runs[index].running) continue;
    running.push_back(&runs[index]);
    sliced.push_back(&all.runs[index]);
  }
  const Window& window = all.plan.window;
  const Window hours{CeilTo(std::max(window.from_ms, window.to_ms - (5 * kDayMs)), kHourMs),
                     FloorTo(window.to_ms, kHourMs)};
  Scan(fleet, Subject::kContainer, {hours, SegmentsOf(hours, Tier::kHour, false)}, running,
       {{{Metric::kMemory}}, [&](const ScanRow& row) {
          const Aggregate memory = row.Of(Metric::kMemory);
          if (memory.covered_ms == 0) return;
          auto& peaks = sliced[row.index]->recent_peaks_bytes;
          const int64_t end_ms = CeilTo(row.end_ms, kHourMs);
          auto hour = std::ranges::lower_bound(peaks, std::pair(end_ms, 0.0));
          if (hour == peaks.end() || hour->first != end_ms) hour = peaks.emplace(hour, end_ms, 0);
          hour->second = std::max(hour->second, memory.max);
        }});
}

}  // namespace

int64_t SlicedRun::CoveredMs() const {
  int64_t covered_ms = 0;
  for (const auto& [end_ms, slice] : slices) {
    covered_ms += std::max(slice.memory.covered_ms, slice.cpu.covered_ms);
  }
  return covered_ms;
}

std::optional<double> SlicedRun::PeakBytes() const {
  std::optional<double> peak_bytes;
  std::optional<double> kernel_peak_bytes;
  double cache_bytes = 0;
  for (const auto& [end_ms, slice] : slices) {
    if (slice.memory.covered_ms > 0) RaiseIfKnown(peak_bytes, slice.memory.max);
    RaiseIfKnown(kernel_peak_bytes, slice.kernel_peak_bytes);
    cache_bytes = std::max(cache_bytes, slice.cache_bytes);
  }
  if (kernel_peak_bytes) RaiseIfKnown(peak_bytes, *kernel_peak_bytes - cache_bytes);
  for (const auto& [unix_ms, kill] : kills) {
    // A victim's RSS can pass the limit, since it counts shared pages that others are charged for.
    RaiseIfKnown(peak_bytes, kill.highest_limit_bytes
                                 ? std::min(kill.victim_bytes, kill.highest_limit_bytes)
                                 : kill.victim_bytes);
  }
  return peak_bytes;
}

std::optional<int64_t> SlicedRun::WallMs() const {
  const std::optional<int64_t> started_ms = container.identity.started_ms;
  const std::optional<int64_t> ended_ms = std::max(container.ending.exited_ms, container.ended_ms);
  if (!started_ms || !ended_ms) return std::nullopt;
  return std::max<int64_t>(0, *ended_ms - *started_ms);
}

SlicedRuns ReadSlicedRuns(Fleet& fleet, const Window& window, const Selection& selection,
                          Tier tier) {
  SlicedRuns all{.plan = PlanWindow(fleet, window, {.histograms = true, .coarsest = tier}),
                 .slice_ms = SpanMs(tier)};
  const Plan& plan = all.plan;
  for (const Segment& segment : plan.segments) {
    all.slice_ms = std::max(all.slice_ms, SpanMs(segment.tier));
  }
  std::deque<Run> runs = CatalogueRuns(fleet, plan, selection, RunsWanted::kLivingOrWithEvents);
  std::erase_if(runs, [](const Run& run) { return run.container.identity.is_pause(); });
  all.split = WorkloadSplit(runs);
  all.runs.resize(runs.size());
  std::vector<RunDraft> drafts(runs.size());
  using enum Metric;
  Fold fold{.projection = {{kMemory, kCpu, kMemoryPeak, kCpuPeriods, kCpuThrottledPeriods,
                            kMemoryUsage, kMemoryFile, kOomKills},
                           true}};
  fold.add = [&](const ScanRow& row) {
    const int64_t end_ms = CeilTo(row.end_ms, all.slice_ms);
    Slice& slice = all.runs[row.index].slices[end_ms];
    AddToSlice(row, slice, drafts[row.index].slices[end_ms]);
    // Advice goes by peaks, so a job's peak can stand for its memory. Its mean must not be shown.
    if (runs[row.index].container.identity.has_only_peak_memory()) {
      slice.memory.Merge(row.Of(kMemoryPeak));
    }
  };
  EventScan kills(plan.window, runs, {"oom_kill", "exit"});
  fold.finish_file = [&](size_t file, FileReader& reader) {
    kills.ReadFile(file, reader, [&](const StoredEvent& event, std::optional<size_t> run) {
      if (run) AddLoggedKill(event, runs[*run], all.runs[*run], drafts[*run]);
    });
  };
  Scan(fleet, Subject::kContainer, plan, SeriesOf(runs), fold);
  for (size_t index = 0; index < runs.size(); ++index) {
    AddUnloggedKills(runs[index], drafts[index], all, all.runs[index]);
    FinishRun(runs[index], all, all.runs[index]);
  }
  FindBursts(fleet, runs, all);
  ReadRecentPeaks(fleet, runs, all);
  for (SlicedRun& run : all.runs) {
    run.container = std::move(runs.front().container);
    runs.pop_front();
  }
  return all;
}

}  // namespace headroom
