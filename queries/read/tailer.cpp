#include "queries/read/tailer.h"

#include <algorithm>
#include <cstdlib>

namespace headroom {
namespace {

// A runtime may report a kill this long after the end, and it is then added to the last sample.
constexpr int64_t kLateKillMs = 30 * kSecondMs;

void Accumulate(Amounts& totals, Subject subject, const Amounts& gains, double sign) {
  for (const MetricInfo& info : MetricsOf(subject)) {
    const std::optional<double> gain = gains.Get(info.metric);
    if (!gain || !info.accumulates()) continue;
    totals.Set(info.metric, totals.Get(info.metric).value_or(0) + sign * *gain);
  }
}

// Adds what these series had gained before a tick. That is their rolled totals, with the samples
// between the rolled tick and this one added or taken away.
void AddEarlierGains(FileReader& file, Subject subject, const TickMark& tick,
                     std::map<int64_t, Amounts*> totals_by_row, bool saw_previous_tick) {
  const int64_t rolled = file.RolledTick();
  const bool forwards = tick.id > rolled;
  std::erase_if(totals_by_row, [&](const auto& entry) {
    const std::optional<RolledTotals> totals = file.ReadTotals(subject, entry.first);
    // A new run has no earlier totals, so a backlog of short jobs needs no scan for each.
    if (!forwards && (!totals || (saw_previous_tick && totals->first_ms == tick.unix_ms))) {
      return true;
    }
    if (totals) Accumulate(*entry.second, subject, totals->amounts, 1);
    return false;
  });
  if (totals_by_row.empty()) return;
  std::vector<int64_t> rows;
  rows.reserve(totals_by_row.size());
  for (const auto& [row, totals] : totals_by_row) rows.push_back(row);
  for (int64_t id = forwards ? rolled + 1 : tick.id; id <= (forwards ? tick.id - 1 : rolled);
       ++id) {
    file.ReadSamples(subject, id, rows, [&](const SampleRow& row) {
      Accumulate(*totals_by_row.at(row.series_id), subject, row.sample.amounts, forwards ? 1 : -1);
    });
  }
}

void RereadLastSample(FileReader& file, int64_t row, TailedSeries& container) {
  file.ReadSamples(Subject::kContainer, container.tick, {row}, [&](const SampleRow& last) {
    Accumulate(container.totals, Subject::kContainer, container.sample.amounts, -1);
    container.sample = last.sample;
    Accumulate(container.totals, Subject::kContainer, container.sample.amounts, 1);
  });
}

}  // namespace

Tailer::Tailer(FileReader& file, const TickMark& after) {
  // The ticks just before `after` tell which runs are there, and which were killed recently.
  latest_.id = file.TickWellBefore(after, kLingerMs);
  recorder_tick_ = file.RecorderTickUpTo(latest_.id);
  while (latest_.id < after.id && Step(file)) {
  }
  for (auto& [row, node] : nodes_) {
    if (node.health) node.health->skipped_ticks = node.health->dropped_ticks = 0;
  }
}

bool Tailer::Step(FileReader& file) {
  const std::optional<StoredTick> tick = file.TickAfter(latest_.id);
  if (!tick) return false;
  // Over expired ticks the totals cannot be carried, so they are looked up again.
  if (tick->mark.id != latest_.id + 1) {
    containers_.clear();
    nodes_.clear();
  }
  if (tick->health)
    std::erase_if(nodes_, [&](const auto& node) { return node.first != tick->node; });
  for (const Subject subject : kSubjects) TakeSamples(file, subject, *tick);
  TailedNode& node = nodes_[tick->node];
  node.newest_ms = tick->health ? tick->mark.unix_ms : std::max(node.newest_ms, tick->mark.unix_ms);
  if (tick->health) recorder_tick_ = {tick->mark.unix_ms, tick->interval_ms};
  node.beat = recorder_tick_.value_or(RecorderTick{node.newest_ms, tick->interval_ms});
  if (tick->health) {
    const Health before = node.health.value_or(Health{});
    node.health = tick->health;
    node.health->skipped_ticks += before.skipped_ticks;
    node.health->dropped_ticks += before.dropped_ticks;
  }
  NoteAbsences(file, *tick);
  latest_ = tick->mark;
  return true;
}

void Tailer::TakeSamples(FileReader& file, Subject subject, const StoredTick& tick) {
  const bool saw_previous_tick = !nodes_.empty();
  std::map<int64_t, Amounts*> newcomers;
  file.ReadSamples(subject, tick.mark.id, {}, [&](const SampleRow& row) {
    TailedSeries& series =
        subject == Subject::kContainer ? containers_[row.series_id] : nodes_[row.series_id].use;
    if (series.tick == 0) newcomers[row.series_id] = &series.totals;
    series.known_before = series.totals.known();
    Accumulate(series.totals, subject, row.sample.amounts, 1);
    series.sample = row.sample;
    series.version = row.version;
    series.tick = tick.mark.id;
    series.unix_ms = tick.mark.unix_ms;
    series.node = tick.node;
    series.by_recorder = tick.health.has_value();
    series.gone = false;
  });
  if (newcomers.empty()) return;
  AddEarlierGains(file, subject, tick.mark, std::move(newcomers), saw_previous_tick);
}

void Tailer::NoteAbsences(FileReader& file, const StoredTick& tick) {
  const int64_t now_ms = nodes_.at(tick.node).newest_ms;
  for (auto entry = containers_.begin(); entry != containers_.end();) {
    auto& [row, container] = *entry;
    // The recorder lists all of its own at each tick; the others' ticks say nothing of those.
    const bool absent = container.tick != tick.mark.id &&
                        (tick.health || (!container.by_recorder && container.node == tick.node));
    const bool was_gone = container.gone;
    if (absent && !was_gone) {
      container.gone = container.by_recorder ||
                       file.ReadContainer(row).ended_ms.value_or(INT64_MAX) <= container.unix_ms;
    }
    const int64_t age_ms = std::abs(now_ms - container.unix_ms);
    if (absent && container.gone && (!was_gone || age_ms <= kLateKillMs)) {
      RereadLastSample(file, row, container);
    }
    const bool killed = container.totals.Get(Metric::kOomKills) > 0;
    const int64_t kept_ms = killed ? kLingerMs + tick.interval_ms : kLateKillMs;
    entry = absent && container.gone && age_ms > kept_ms ? containers_.erase(entry) : ++entry;
  }
}

}  // namespace headroom
