#include "queries/workload_history.h"

#include <algorithm>
#include <set>

#include "queries/portion.h"
#include "schema/db/spells.h"

namespace headroom {
namespace {

// With less history than this, whole days are too few to hold some back for a backtest.
constexpr int64_t kLeastHistoryInDaysMs = 3 * kDayMs;

Tier SliceTier(Fleet& fleet, const Window& window) {
  int64_t oldest_ms = window.to_ms;
  for (Recording& recording : fleet.recordings) {
    const std::optional<int64_t> started_ms =
        recording.db.Int("SELECT min(started_ms) FROM _container");
    oldest_ms = std::min(oldest_ms, started_ms.value_or(oldest_ms));
  }
  const int64_t history_ms = window.to_ms - std::max(oldest_ms, window.from_ms);
  return history_ms < kLeastHistoryInDaysMs ? Tier::kHour : Tier::kDay;
}

std::vector<Members> SelectWholeWorkloads(Fleet& fleet, const Selection& selection) {
  std::vector<Members> selected = Select(fleet, selection);
  if (selection.names.empty()) return selected;
  std::set<std::string> workloads;
  for (size_t index = 0; index < selected.size(); ++index) {
    for (const int64_t row : selected[index].value_or(std::vector<int64_t>{})) {
      workloads.insert(
          fleet.recordings[index].db.Text("SELECT workload FROM _container WHERE id = ?", row));
    }
  }
  for (size_t index = 0; index < selected.size(); ++index) {
    Connection& db = fleet.recordings[index].db;
    std::vector<int64_t>& members = selected[index].emplace();
    for (Cursor rows = db.Query("SELECT id, workload FROM _container ORDER BY id"); rows.Next();) {
      if (workloads.contains(rows.Text(1)) &&
          selection.PassesFilters(ReadContainer(db, rows.Int(0)))) {
        members.push_back(rows.Int(0));
      }
    }
  }
  return selected;
}

// A slice while its file is being read.
struct SliceDraft {
  Slice slice;
  Part usage, file;
  double kills = 0;
  int64_t last_spell = 0;
  int64_t interval_ms = 0;  // Of the samples added last.

  void Add(const Summary& summary) {
    slice.memory.Merge(summary.part(Metric::kMemory));
    slice.cpu.Merge(summary.part(Metric::kCpu));
    slice.kernel_peak_bytes = std::max(slice.kernel_peak_bytes, summary.Max(Metric::kMemoryPeak));
    slice.cpu_periods += summary.Total(Metric::kCpuPeriods).value_or(0);
    slice.throttled_periods += summary.Total(Metric::kCpuThrottledPeriods).value_or(0);
    usage.Merge(summary.part(Metric::kMemoryUsage));
    file.Merge(summary.part(Metric::kMemoryFile));
    kills += summary.Total(Metric::kOomKills).value_or(0);
    last_spell = std::max(last_spell, summary.spell);
    interval_ms = summary.covered_ms / std::max<int64_t>(1, summary.samples);
  }
};

struct RunDraft {
  std::map<int64_t, SliceDraft> slices;
  SliceDraft* latest = nullptr;             // A bucket's histograms follow its rollup row.
  std::map<int64_t, OomKill> logged_kills;  // Less those that another file has too.
  bool has_logged_kills = false;
  std::optional<int64_t> oom_exit_ms;
};
using RunDrafts = std::map<int64_t, RunDraft>;

void DraftSlices(const Portion& portion, const WorkloadHistories& histories, RunDrafts& drafts) {
  const auto slice_at = [&](int64_t member, int64_t unix_ms) -> SliceDraft& {
    RunDraft& run = drafts[member];
    run.latest = &run.slices[CeilTo(unix_ms, histories.slice_ms)];
    return *run.latest;
  };
  using enum Metric;
  ScanVisitor visitor{.metrics = {kMemory, kCpu, kMemoryPeak, kCpuPeriods, kCpuThrottledPeriods,
                                  kMemoryUsage, kMemoryFile, kOomKills}};
  visitor.on_sample = [&](int64_t /*tick*/, int64_t unix_ms, const SampleRow& row) {
    Summary one;
    one.Add(row.sample, row.spell);
    SliceDraft& draft = slice_at(row.member, unix_ms);
    draft.Add(one);
    if (const std::optional<double> cores = row.sample.Value(Metric::kCpu)) {
      draft.slice.cpu_histogram.Add(*cores, row.sample.interval_ms);
    }
  };
  visitor.on_bucket = [&](int64_t member, Tier /*tier*/, int64_t end_ms, const Summary& summary) {
    slice_at(member, end_ms).Add(summary);
  };
  visitor.on_histograms = [&](int64_t member, const Summary& summary) {
    static_assert(kDistributedMetrics[0] == Metric::kCpu);
    if (const auto run = drafts.find(member); run != drafts.end()) {
      run->second.latest->slice.cpu_histogram.Merge(summary.histograms[0]);
    }
  };
  portion.Scan(visitor);
}

// Where only a count tells of a kill, the lowest limit of the span is blamed. Blaming the last one
// would raise the advice again each time that it was followed.
std::optional<double> LowestOwnLimitBytes(Connection& db, int64_t row, const Window& span) {
  Cursor lowest = db.Query(
      "SELECT min(memory_limit_bytes) FROM _container_spell WHERE container = ?1"
      " AND memory_limit_state = 'set' AND from_ms < ?3 AND coalesce(to_ms, ?3) > ?2",
      row, span.from_ms, span.to_ms);
  return lowest.Next() ? lowest.MaybeReal(0) : std::nullopt;
}

// Unlike the samples, a recorder's events say whose limit it was, and how high.
void DraftLoggedKills(const Portion& portion, RunDrafts& drafts) {
  Connection& db = portion.recording().db;
  const Window& window = portion.plan().window;
  const Members& members = portion.members();
  for (Cursor event = db.Query(
           "SELECT container, unix_ms, kind = 'exit', detail ->> 'kills',"
           " iif(coalesce(detail ->> 'limit', 'own') = 'own', detail ->> 'memory_limit_bytes',"
           " NULL), coalesce(detail ->> 'limit', detail ->> 'memory_limit_bytes') IS NULL"
           " FROM _event WHERE unix_ms > ? AND unix_ms <= ? AND container IS NOT NULL"
           " AND (kind = 'oom_kill' OR (kind = 'exit' AND detail ->> 'oom_killed'))",
           window.from_ms, window.to_ms);
       event.Next();) {
    if (members && !std::ranges::binary_search(*members, event.Int(0))) continue;
    RunDraft& run = drafts[event.Int(0)];
    if (event.Int(2) != 0) {
      run.oom_exit_ms = event.Int(1);
      continue;
    }
    run.has_logged_kills = true;
    if (portion.RepeatsEvent(event.Int(0), event.Int(1))) continue;
    OomKill& kill = run.logged_kills[event.Int(1)];
    kill.count += event.MaybeReal(3).value_or(1);
    const bool is_bare_count = event.Int(5) != 0;
    kill.own_limit_bytes = std::max(
        kill.own_limit_bytes,
        is_bare_count ? LowestOwnLimitBytes(db, event.Int(0), {event.Int(1) - 1, event.Int(1)})
                      : event.MaybeReal(4));
  }
}

// Events, samples and the exit may all tell of one kill, so only the best of them is heard.
std::map<int64_t, OomKill> KillsOf(Connection& db, int64_t row, const RunDraft& draft,
                                   const WorkloadHistories& histories) {
  std::map<int64_t, OomKill> kills = draft.logged_kills;
  if (draft.has_logged_kills) return kills;
  for (const auto& [end_ms, each] : draft.slices) {
    if (each.kills == 0) continue;
    const Window span{end_ms - histories.slice_ms, std::min(end_ms, histories.plan.window.to_ms)};
    kills[span.to_ms] = {each.kills, LowestOwnLimitBytes(db, row, span)};
  }
  if (kills.empty() && draft.oom_exit_ms) {
    const int64_t spell = LatestSpell(db, Subject::kContainer, row).value_or(0);
    const Limit limit = ReadLimits(db, row, spell).memory_bytes;
    kills[*draft.oom_exit_ms] = {1, limit.state == LimitState::kSet ? limit.own : std::nullopt};
  }
  return kills;
}

SlicedRun FinishRun(const Portion& portion, int64_t row, RunDraft draft,
                    const WorkloadHistories& histories) {
  Connection& db = portion.recording().db;
  const Window& window = histories.plan.window;
  SlicedRun run{.container = portion.ContainerAt(row), .kills = KillsOf(db, row, draft, histories)};
  std::optional<int64_t> spell;
  Limits limits;
  for (auto& [end_ms, each] : draft.slices) {
    if (std::exchange(spell, each.last_spell) != each.last_spell) {
      limits = ReadLimits(db, row, each.last_spell);
    }
    each.slice.limits = limits;
    each.slice.cache_bytes =
        each.usage.covered_ms > 0 ? each.usage.max - each.slice.memory.max : each.file.max;
    run.slices.emplace(end_ms, std::move(each.slice));
  }
  run.life = run.container.LifeUpTo(window.to_ms);
  run.life.from_ms = std::max(run.life.from_ms, window.from_ms);
  if (!run.slices.empty()) {
    run.life.from_ms = std::max(run.life.from_ms, run.slices.begin()->first - histories.slice_ms);
    run.life.to_ms = std::min(run.life.to_ms, run.slices.rbegin()->first);
  }
  if (!run.container.ended_ms && draft.latest != nullptr) {
    // A run stays open when its node stops too. Its last sample stands until the next is due.
    const Window extent =
        SampledExtent(portion.recording(), Subject::kContainer, row).value_or(run.life);
    run.life.to_ms = std::min(run.life.to_ms, extent.to_ms + draft.latest->interval_ms);
  }
  run.life.to_ms = std::max(run.life.to_ms, run.life.from_ms);
  return run;
}

// The same run in another portion.
void JoinPartOfRun(SlicedRun& run, SlicedRun other) {
  if (run.slices.empty() || (!other.slices.empty() && other.life.to_ms > run.life.to_ms))
    std::swap(run, other);
  if (!other.slices.empty()) run.life.from_ms = std::min(run.life.from_ms, other.life.from_ms);
  run.slices.merge(other.slices);
  for (const auto& [end_ms, theirs] : other.slices) {
    Slice& mine = run.slices.at(end_ms);
    mine.memory.Merge(theirs.memory);
    mine.cpu.Merge(theirs.cpu);
    mine.cpu_histogram.Merge(theirs.cpu_histogram);
    mine.kernel_peak_bytes = std::max(mine.kernel_peak_bytes, theirs.kernel_peak_bytes);
    mine.cache_bytes = std::max(mine.cache_bytes, theirs.cache_bytes);
    mine.cpu_periods += theirs.cpu_periods;
    mine.throttled_periods += theirs.throttled_periods;
  }
  // Copies have the same events.
  for (const auto& [unix_ms, kill] : other.kills) {
    if (kill.count > run.kills[unix_ms].count) run.kills[unix_ms] = kill;
  }
}

}  // namespace

WorkloadHistories ReadWorkloadHistories(Fleet& fleet, const Window& window,
                                        const Selection& selection) {
  const std::vector<Members> selected = SelectWholeWorkloads(fleet, selection);
  const Tier tier = SliceTier(fleet, window);
  WorkloadHistories histories{
      .plan = PlanWindow(fleet, window, {.histograms = true, .coarsest = tier}),
      .slice_ms = SpanMs(tier)};
  // Where the hours have expired, a short window is answered in days too.
  for (const Piece& piece : histories.plan.pieces) {
    histories.slice_ms = std::max(histories.slice_ms, SpanMs(piece.tier));
  }
  std::map<std::string, SlicedRun> runs;
  for (const Portion& portion : Apportion(fleet, Subject::kContainer, histories.plan, selected)) {
    RunDrafts drafts;
    DraftSlices(portion, histories, drafts);
    DraftLoggedKills(portion, drafts);
    for (auto& [row, draft] : drafts) {
      SlicedRun run = FinishRun(portion, row, std::move(draft), histories);
      const auto [place, is_new] = runs.try_emplace(run.container.identity.container_id);
      if (is_new) {
        place->second = std::move(run);
      } else {
        JoinPartOfRun(place->second, std::move(run));
      }
    }
  }
  for (auto& [id, run] : runs) {
    WorkloadHistory& history = histories.by_workload[run.container.identity.workload];
    history.push_back(std::move(run));
  }
  return histories;
}

}  // namespace headroom
