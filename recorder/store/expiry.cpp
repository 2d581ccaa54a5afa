#include "recorder/store/expiry.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "recorder/store/process_lists.h"
#include "schema/db/coarse_samples.h"
#include "schema/db/layout.h"
#include "schema/db/packs.h"

namespace headroom {
namespace {

constexpr int64_t kChunksPerStep = 200;
constexpr int64_t kContainersPerStep = 100;

template <typename... Values>
std::vector<int64_t> Integers(Connection& db, std::string_view sql, const Values&... values) {
  std::vector<int64_t> integers;
  for (Cursor rows = db.Query(sql, values...); rows.Next();) integers.push_back(rows.Int(0));
  return integers;
}

// Deletes up to `most_rows` of the slots first to last, and returns how many.
int64_t DeleteSlots(Connection& db, const std::string& table, int64_t first, int64_t last,
                    int64_t most_rows) {
  const int64_t from = RowId(first, 0);
  const int64_t beyond =
      db.Int(fmt::format("SELECT id FROM {} WHERE id >= ? AND id < ? LIMIT 1 OFFSET ?", table),
             from, RowId(last + 1, 0), most_rows)
          .value_or(RowId(last + 1, 0));
  return db.Run(fmt::format("DELETE FROM {} WHERE id >= ? AND id < ?", table), from, beyond);
}

void MarkThinned(Connection& db, Tier lost, int64_t unix_ms) {
  if (lost == Tier::kDay) return;
  const int64_t span_ms = SpanMs(Coarser(lost));
  db.Run(
      "UPDATE _bucket SET thinned_ms = max(coalesce(thinned_ms, ?1), ?1),"
      " hourly_histograms = hourly_histograms AND ?2 != ?4 WHERE span_ms = ?2 AND unix_ms = ?3",
      unix_ms, span_ms, CeilTo(unix_ms, span_ms), SpanMs(Tier::kDay));
}

// If the tick is the last that its pack has left, deletes some of the pack's chunks, and the pack
// once they are gone. Returns how many it deleted.
int64_t DeletePackEndingWith(Connection& db, int64_t tick) {
  const std::optional<TickPack> pack = PackAround(db, tick);
  if (!pack || db.Int("SELECT 1 FROM _tick WHERE id BETWEEN ? AND ? AND id != ?", pack->first_tick,
                      pack->last_tick, tick)) {
    return 0;
  }
  int64_t chunks = 0;
  for (const Subject subject : kSubjects) {
    chunks += DeleteSlots(db, ChunkTable(subject), pack->first_tick, pack->first_tick,
                          kChunksPerStep - chunks);
  }
  if (chunks < kChunksPerStep) db.Run("DELETE FROM _pack WHERE first_tick = ?", pack->first_tick);
  return chunks;
}

void DeleteContainer(Connection& db, int64_t container) {
  for (const std::string_view sql :
       {"DELETE FROM _event WHERE container = ?",
        "DELETE FROM _last_process_list WHERE container = ?",
        "DELETE FROM _container_spell WHERE container = ?",
        "DELETE FROM _container_total WHERE id = ?", "DELETE FROM _container WHERE id = ?"}) {
    db.Run(sql, container);
  }
}

// Its totals have its latest time, which after a clock step can be later than its end.
std::vector<int64_t> ContainersEndedBy(Connection& db, int64_t unix_ms) {
  return Integers(db,
                  "SELECT c.id FROM _container c CROSS JOIN _container_total t ON t.id = c.id"
                  " WHERE c.ended_ms <= ?1 AND t.last_ms <= ?1 ORDER BY c.ended_ms LIMIT ?2",
                  unix_ms, kContainersPerStep);
}

}  // namespace

std::optional<int64_t> OldestMs(Connection& db, Tier tier) {
  return tier == Tier::kRaw
             ? db.Int("SELECT min(unix_ms) FROM _tick")
             : db.Int("SELECT min(unix_ms) FROM _bucket WHERE span_ms = ?", SpanMs(tier));
}

int64_t DeleteRowsOfTick(Connection& db, int64_t tick, int64_t unix_ms) {
  KeepCoarseSamples(db, unix_ms);
  int64_t rows = ExpireProcessLists(db, tick, unix_ms);
  for (const Subject subject : kSubjects) {
    rows += db.Run(
        fmt::format("DELETE FROM {} WHERE id BETWEEN ? AND ?", SeriesTable(subject, Tier::kRaw)),
        RowId(tick, 0), RowId(tick, kLastSeriesId));
  }
  return rows;
}

bool ExpireTicks(Connection& db, const Window& times, int64_t before_tick) {
  const std::vector<int64_t> ticks = Integers(
      db,
      "SELECT id FROM _tick INDEXED BY _tick_by_ms WHERE unix_ms > ? AND unix_ms <= ?"
      " AND +id <= (SELECT rolled_tick FROM _file_state) AND +id < (SELECT max(id) FROM _tick)"
      " AND +id < ? ORDER BY unix_ms LIMIT ?",
      times.from_ms, times.to_ms, before_tick, kSlotsPerStep);
  if (ticks.empty()) return false;
  Transaction transaction(db);
  int64_t rows = 0;
  for (const int64_t tick : ticks) {
    const int64_t unix_ms = db.Int("SELECT unix_ms FROM _tick WHERE id = ?", tick).value_or(0);
    rows += DeleteRowsOfTick(db, tick, unix_ms);
    MarkThinned(db, Tier::kRaw, unix_ms);
    const int64_t chunks = DeletePackEndingWith(db, tick);
    if (chunks == kChunksPerStep) break;
    rows += chunks * (kRowsPerStep / kChunksPerStep);
    db.Run("DELETE FROM _tick WHERE id = ?", tick);
    if (rows >= kRowsPerStep) break;
  }
  transaction.Commit();
  return true;
}

bool ExpireBuckets(Connection& db, Tier tier, int64_t cutoff_ms) {
  const int64_t finer_ms = OldestMs(db, Finer(tier)).value_or(INT64_MAX);
  const std::vector<int64_t> ends_ms = Integers(
      db, "SELECT unix_ms FROM _bucket WHERE span_ms = ? AND unix_ms <= ? ORDER BY 1 LIMIT ?",
      SpanMs(tier), std::min(cutoff_ms, finer_ms - 1), kSlotsPerStep);
  if (ends_ms.empty()) return false;
  Transaction transaction(db);
  int64_t rows_left = kRowsPerStep / 2;
  for (const int64_t end_ms : ends_ms) {
    const int64_t bucket = BucketOf(tier, end_ms);
    MarkThinned(db, tier, end_ms);
    if (tier == Tier::kFiveMinutes) {
      for (const int64_t slot : CoarseSlotsOf(db, bucket))
        rows_left -= DeleteSlots(db, "_container_sample", slot, slot, rows_left);
    }
    for (const Subject subject : kSubjects) {
      rows_left -= DeleteSlots(db, SeriesTable(subject, tier), bucket, bucket, rows_left);
      if (tier != Tier::kDay) continue;
      rows_left -= DeleteSlots(db, HistogramTable(subject, tier), bucket, bucket, rows_left);
    }
    if (rows_left == 0) break;
    db.Run("DELETE FROM _bucket WHERE span_ms = ? AND unix_ms = ?", SpanMs(tier), end_ms);
  }
  transaction.Commit();
  return true;
}

bool ExpireHourlyHistograms(Connection& db, int64_t cutoff_ms) {
  for (const Subject subject : kSubjects) {
    const std::string table = HistogramTable(subject, Tier::kHour);
    const std::optional<int64_t> oldest = db.Int(fmt::format("SELECT min(id) FROM {}", table));
    if (!oldest) continue;
    const int64_t day_end_ms = CeilTo(SlotOf(*oldest) * kHourMs, kDayMs);
    const bool in_use =
        db.Int("SELECT hourly_histograms FROM _bucket WHERE span_ms = ? AND unix_ms = ?", kDayMs,
               day_end_ms) == 1;
    if (in_use && day_end_ms > cutoff_ms) continue;
    Transaction transaction(db);
    db.Run("UPDATE _bucket SET hourly_histograms = 0 WHERE span_ms = ? AND unix_ms = ?", kDayMs,
           day_end_ms);
    DeleteSlots(db, table, SlotOf(*oldest), day_end_ms / kHourMs, kRowsPerStep / 2);
    transaction.Commit();
    return true;
  }
  return false;
}

bool ExpireOrphans(Connection& db) {
  const std::optional<int64_t> oldest_day_ms = OldestMs(db, Tier::kDay);
  const std::optional<int64_t> oldest_tick_ms = OldestMs(db, Tier::kRaw);
  if (!oldest_day_ms || !oldest_tick_ms) return false;
  const int64_t floor_ms = std::min(*oldest_day_ms - kDayMs, *oldest_tick_ms - 1);
  const std::vector<int64_t> containers = ContainersEndedBy(db, floor_ms);
  Transaction transaction(db);
  for (const int64_t container : containers) DeleteContainer(db, container);
  int64_t rows = std::ssize(containers);
  // A limits version that a clock step turned inside out may still have samples, and stays.
  rows += db.Run(
      "DELETE FROM _container_spell WHERE (container, spell) IN (SELECT container, spell FROM"
      " _container_spell l WHERE to_ms <= ?1 AND from_ms <= to_ms AND spell <"
      " (SELECT max(spell) FROM _container_spell WHERE container = l.container) LIMIT ?2)",
      floor_ms, kSlotsPerStep);
  rows +=
      db.Run("DELETE FROM _event WHERE id IN (SELECT id FROM _event WHERE unix_ms <= ? LIMIT ?)",
             floor_ms, kSlotsPerStep);
  rows += db.Run(
      "DELETE FROM _reservation WHERE id IN (SELECT id FROM _reservation WHERE to_ms <= ? LIMIT ?)",
      floor_ms, kSlotsPerStep);
  rows += db.Run("DELETE FROM _node_coverage WHERE to_ms <= ?", floor_ms);
  rows += db.Run("DELETE FROM _clock_leap WHERE to_ms <= ?", floor_ms);
  transaction.Commit();
  return rows > 0;
}

bool EvictEndedContainers(Connection& db) {
  const std::vector<int64_t> containers =
      ContainersEndedBy(db, OldestMs(db, Tier::kRaw).value_or(INT64_MAX) - 1);
  if (containers.empty()) return false;
  Transaction transaction(db);
  db.Run("DELETE FROM _reservation WHERE to_ms <= (SELECT ended_ms FROM _container WHERE id = ?)",
         containers.back());
  for (const Tier tier : kRollupTiers) {
    std::vector<std::string> tables{SeriesTable(Subject::kContainer, tier)};
    if (HasHistograms(tier)) tables.push_back(HistogramTable(Subject::kContainer, tier));
    for (const std::string& table : tables) {
      const std::string sql = fmt::format(
          "DELETE FROM {} WHERE id IN (SELECT (b.unix_ms / ?2 << ?3) + ?1 FROM _container_total t"
          " CROSS JOIN _bucket b ON b.span_ms = ?2 AND b.unix_ms >= t.first_ms"
          " AND b.unix_ms < t.last_ms + ?2 WHERE t.id = ?1)",
          table);
      for (const int64_t container : containers)
        db.Run(sql, container, SpanMs(tier), kSeriesIdBits);
    }
  }
  for (const int64_t container : containers) {
    db.Run(
        "DELETE FROM _container_sample WHERE id IN (SELECT (sample_slot << ?) + ? FROM _bucket"
        " WHERE span_ms = 300000 AND sample_slot < 0)",
        kSeriesIdBits, container);
    DeleteContainer(db, container);
  }
  transaction.Commit();
  return true;
}

}  // namespace headroom
