#include "queries/follower.h"

#include <algorithm>
#include <cstdlib>

#include "schema/db/file_state.h"
#include "schema/db/sample_row.h"
#include "schema/db/totals_row.h"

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

// Adds what these members had gained before a tick. That is their rolled totals, with the samples
// between the rolled tick and this one added or taken away.
void AddEarlierGains(Connection& db, Subject subject, const TickMark& tick,
                     std::map<int64_t, Amounts*> members, bool saw_previous_tick) {
  const int64_t rolled = RolledTick(db);
  const bool forwards = tick.id > rolled;
  std::erase_if(members, [&](const auto& member) {
    const std::optional<RolledTotals> totals = ReadTotals(db, subject, member.first);
    // A newborn has no past, which spares a backlog of short jobs a scan for each.
    if (!forwards && (!totals || (saw_previous_tick && totals->first_ms == tick.unix_ms))) {
      return true;
    }
    if (totals) Accumulate(*member.second, subject, totals->amounts, 1);
    return false;
  });
  if (members.empty()) return;
  const MemberRange range{members.begin()->first, members.rbegin()->first};
  for (Cursor ticks = db.Query("SELECT id FROM _tick WHERE id BETWEEN ? AND ?",
                               forwards ? rolled + 1 : tick.id, forwards ? tick.id - 1 : rolled);
       ticks.Next();) {
    ReadSamples(db, subject, ticks.Int(0), range, [&](const SampleRow& row) {
      if (const auto member = members.find(row.member); member != members.end()) {
        Accumulate(*member->second, subject, row.sample.amounts, forwards ? 1 : -1);
      }
    });
  }
}

void RereadLastSample(Connection& db, int64_t row, Followed& container) {
  ReadSamples(db, Subject::kContainer, container.tick, {row, row}, [&](const SampleRow& last) {
    Accumulate(container.totals, Subject::kContainer, container.sample.amounts, -1);
    container.sample = last.sample;
    Accumulate(container.totals, Subject::kContainer, container.sample.amounts, 1);
  });
}

TickMark MarkOf(Cursor row) { return row.Next() ? TickMark{row.Int(0), row.Int(1)} : TickMark{}; }

}  // namespace

TickMark NewestTick(Connection& db) {
  return MarkOf(db.Query("SELECT id, unix_ms FROM _tick ORDER BY id DESC LIMIT 1"));
}

TickMark FindTick(Connection& db, const TickMark& mark) {
  if (db.Int("SELECT unix_ms FROM _tick WHERE id = ?", mark.id) == mark.unix_ms) return mark;
  return MarkOf(db.Query("SELECT id, unix_ms FROM _tick WHERE unix_ms <= ? ORDER BY 2 DESC, 1 DESC",
                         mark.unix_ms));
}

struct Follower::Tick {
  TickMark mark;
  int64_t node = 0;
  int64_t interval_ms = 0;
  std::optional<Health> health;  // If the recorder wrote it.
};

std::optional<Follower::Tick> Follower::TickAfter(Connection& db, int64_t id) {
  Cursor row = db.Query(
      "SELECT id, unix_ms, node, interval_ms, tick_duration_us, skipped_ticks, dropped_ticks,"
      " queue_depth, errors, file_bytes, wal_bytes FROM _tick WHERE id > ? ORDER BY id LIMIT 1",
      id);
  if (!row.Next()) return std::nullopt;
  Tick tick{{row.Int(0), row.Int(1)}, row.Int(2), row.Int(3)};
  if (row.MaybeInt(4)) {
    tick.health = {row.Int(4), row.Int(5), row.Int(6), row.Int(7),
                   row.Int(8), row.Int(9), row.Int(10)};
  }
  return tick;
}

Follower::Follower(Connection& db, const TickMark& after) {
  // The ticks just before it tell who is there, and who was killed of late.
  latest_.id =
      db.Int("SELECT id FROM _tick WHERE id < ? AND abs(unix_ms - ?) > ? ORDER BY id DESC LIMIT 1",
             after.id, after.unix_ms, kLingerMs)
          .value_or(0);
  recorder_tick_ = LastRecorderTick(db, latest_.id);
  while (latest_.id < after.id && Step(db)) {
  }
  for (auto& [row, node] : nodes_) {
    if (node.health) node.health->skipped_ticks = node.health->dropped_ticks = 0;
  }
}

bool Follower::Step(Connection& db) {
  const std::optional<Tick> tick = TickAfter(db, latest_.id);
  if (!tick) return false;
  // Over expired ticks the totals cannot be carried, so they are looked up again.
  if (tick->mark.id != latest_.id + 1) {
    containers_.clear();
    nodes_.clear();
  }
  if (tick->health)
    std::erase_if(nodes_, [&](const auto& node) { return node.first != tick->node; });
  for (const Subject subject : kSubjects) TakeSamples(db, subject, *tick);
  FollowedNode& node = nodes_[tick->node];
  node.newest_ms = tick->health ? tick->mark.unix_ms : std::max(node.newest_ms, tick->mark.unix_ms);
  if (tick->health) recorder_tick_ = {tick->mark.unix_ms, tick->interval_ms};
  node.beat = recorder_tick_.value_or(RecorderTick{node.newest_ms, tick->interval_ms});
  if (tick->health) {
    const Health before = node.health.value_or(Health{});
    node.health = tick->health;
    node.health->skipped_ticks += before.skipped_ticks;
    node.health->dropped_ticks += before.dropped_ticks;
  }
  NoteAbsences(db, *tick);
  latest_ = tick->mark;
  return true;
}

void Follower::TakeSamples(Connection& db, Subject subject, const Tick& tick) {
  const bool saw_previous_tick = !nodes_.empty();
  std::map<int64_t, Amounts*> newcomers;
  ReadSamples(db, subject, tick.mark.id, AllMembers(), [&](const SampleRow& row) {
    Followed& member =
        subject == Subject::kContainer ? containers_[row.member] : nodes_[row.member].use;
    if (member.tick == 0) newcomers[row.member] = &member.totals;
    member.known_before = member.totals.known();
    Accumulate(member.totals, subject, row.sample.amounts, 1);
    member.sample = row.sample;
    member.spell = row.spell;
    member.tick = tick.mark.id;
    member.unix_ms = tick.mark.unix_ms;
    member.node = tick.node;
    member.by_recorder = tick.health.has_value();
    member.gone = false;
  });
  if (newcomers.empty()) return;
  AddEarlierGains(db, subject, tick.mark, std::move(newcomers), saw_previous_tick);
}

void Follower::NoteAbsences(Connection& db, const Tick& tick) {
  const int64_t now_ms = nodes_.at(tick.node).newest_ms;
  for (auto entry = containers_.begin(); entry != containers_.end();) {
    auto& [row, container] = *entry;
    // The recorder lists all of its own at each tick; the others' ticks say nothing of those.
    const bool absent = container.tick != tick.mark.id &&
                        (tick.health || (!container.by_recorder && container.node == tick.node));
    const bool was_gone = container.gone;
    if (absent && !was_gone) {
      container.gone =
          container.by_recorder ||
          db.Int("SELECT ended_ms <= ? FROM _container WHERE id = ?", container.unix_ms, row) == 1;
    }
    const int64_t age_ms = std::abs(now_ms - container.unix_ms);
    if (absent && container.gone && (!was_gone || age_ms <= kLateKillMs)) {
      RereadLastSample(db, row, container);
    }
    const bool killed = container.totals.Get(Metric::kOomKills) > 0;
    const int64_t kept_ms = killed ? kLingerMs + tick.interval_ms : kLateKillMs;
    entry = absent && container.gone && age_ms > kept_ms ? containers_.erase(entry) : ++entry;
  }
}

}  // namespace headroom
