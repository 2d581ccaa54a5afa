#include "recorder/store/packer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "recorder/store/expiry.h"
#include "schema/db/file_state.h"
#include "schema/db/layout.h"
#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr int64_t kIntervalsInPack = 720;
// The samples that a step holds in memory, at about 300 bytes each.
constexpr int64_t kChunkedSamplesPerStep = 3000;
constexpr int64_t kMostBytesForPackedSample = 64;
// With more room than this, a pack's samples are not worth counting first.
constexpr int64_t kAmpleRoomBytes = 256 * kMiB;

std::string StoredColumns(Connection& db, Subject subject) {
  return db.Text("SELECT group_concat(name) FROM pragma_table_info(?) WHERE name != 'id'",
                 SeriesTable(subject, Tier::kRaw));
}

// The last of the series from `first_series` on whose samples fill a step. The totals only size the
// step: what is packed is whatever rows the range has.
int64_t LastSeriesOfStep(Connection& db, const TickPack& pack, Subject subject,
                         int64_t first_series) {
  Cursor ticks = db.Query(
      "SELECT min(unix_ms), max(unix_ms), min(count(*), 1 + (max(unix_ms) - min(unix_ms))"
      " / max(1, min(interval_ms))) FROM _tick WHERE id BETWEEN ? AND ?",
      pack.first_tick, pack.last_tick);
  ticks.Next();
  int64_t samples = 0;
  for (Cursor series =
           db.Query(subject == Subject::kContainer
                        ? "SELECT id, min(samples, ?4) FROM _container_total"
                          " WHERE id >= ?1 AND last_ms >= ?2 AND first_ms <= ?3 ORDER BY id"
                        : "SELECT id, ?4 FROM _node WHERE id >= ?1 ORDER BY id",
                    first_series, ticks.Int(0), ticks.Int(1), ticks.Int(2));
       series.Next();) {
    samples += series.Int(1);
    if (samples + series.Int(1) > kChunkedSamplesPerStep) return series.Int(0);
  }
  return kLastSeriesId;
}

}  // namespace

// A recording is packed in the order of its writing. An import's ticks may be in any order.
Packer::Packer(Connection& db)
    : db_(db),
      passed_tick_(
          IsImported(db)
              ? 0
              : db.Int("SELECT last_tick FROM _pack ORDER BY first_tick DESC").value_or(0)) {}

int64_t Packer::PackSpanMs(int64_t interval_ms) {
  return std::min(kIntervalsInPack * interval_ms, kDayMs);
}

std::optional<Packer::Tick> Packer::NextTick(const Due& due) {
  while (true) {
    Cursor row = db_.Query(
        "SELECT id, unix_ms, interval_ms FROM _tick WHERE id > ? AND id < ? AND +unix_ms <= ?"
        " AND id < (SELECT max(id) FROM _tick) ORDER BY id LIMIT 1",
        passed_tick_, due.before_tick, due.up_to_ms);
    if (!row.Next()) return std::nullopt;
    const std::optional<TickPack> pack = PackAround(db_, row.Int(0));
    if (!pack) return Tick{row.Int(0), row.Int(1), row.Int(2)};
    passed_tick_ = pack->last_tick;
  }
}

void Packer::Begin(const Tick& first, const Due& due, int64_t room_bytes) {
  const int64_t before_tick =
      std::min({due.before_tick, first.id + static_cast<int64_t>(kMostChunkRows),
                RolledTick(db_) + 1, db_.Int("SELECT max(id) FROM _tick").value_or(0),
                db_.Int("SELECT min(first_tick) FROM _pack WHERE first_tick > ?", first.id)
                    .value_or(INT64_MAX)});
  int64_t last_tick = first.id;
  int64_t span_ms = PackSpanMs(first.interval_ms);
  DamagedChunks none;
  SampleReader samples(db_, Subject::kContainer, none);
  const bool is_short_of_room = room_bytes < kAmpleRoomBytes;
  for (Cursor tick = db_.Query(
           "SELECT id, unix_ms, interval_ms FROM _tick WHERE id >= ? AND id < ? ORDER BY id",
           first.id, before_tick);
       tick.Next();) {
    span_ms = std::min(span_ms, PackSpanMs(tick.Int(2)));
    if (is_short_of_room) room_bytes -= samples.Count(tick.Int(0)) * kMostBytesForPackedSample;
    if (tick.Int(1) > due.up_to_ms || std::abs(tick.Int(1) - first.unix_ms) >= span_ms ||
        room_bytes < 0) {
      break;
    }
    last_tick = tick.Int(0);
  }
  db_.Run("INSERT INTO _pack VALUES (?1, ?2, ?1 - 1, ?3, ?4)", first.id, last_tick,
          StoredColumns(db_, Subject::kContainer), StoredColumns(db_, Subject::kNode));
  passed_tick_ = last_tick;
  next_series_ = {};
}

bool Packer::Continue() {
  const std::optional<int64_t> first_tick =
      db_.Int("SELECT first_tick FROM _pack WHERE packed_tick < last_tick");
  const std::optional<TickPack> pack = first_tick ? PackAround(db_, *first_tick) : std::nullopt;
  if (!pack) return false;
  Transaction transaction(db_);
  // A small pack is done in one step.
  int64_t samples = 0;
  bool has_all_chunks = true;
  for (const Subject subject : kSubjects) {
    if (pack->packed_tick >= pack->first_tick) break;
    const int64_t& next_series = next_series_[static_cast<size_t>(subject)];
    if (has_all_chunks && next_series <= kLastSeriesId) samples += WriteChunks(*pack, subject);
    has_all_chunks = has_all_chunks && next_series > kLastSeriesId;
  }
  if (has_all_chunks && samples < kChunkedSamplesPerStep) RemoveRows(*pack);
  transaction.Commit();
  return true;
}

int64_t Packer::WriteChunks(const TickPack& pack, Subject subject) {
  int64_t& next_series = next_series_[static_cast<size_t>(subject)];
  const std::string table = ChunkTable(subject);
  if (const std::optional<int64_t> written =
          db_.Int(fmt::format("SELECT max(id) FROM {} WHERE id BETWEEN ? AND ?", table),
                  RowId(pack.first_tick, next_series), RowId(pack.first_tick, kLastSeriesId))) {
    next_series = SeriesIdOf(*written) + 1;
  }
  const int64_t last_series = LastSeriesOfStep(db_, pack, subject, next_series);
  const std::string columns = db_.Text(
      fmt::format("SELECT {}_columns FROM _pack WHERE first_tick = ?", SubjectName(subject)),
      pack.first_tick);
  std::map<int64_t, std::vector<ChunkColumn>> chunks;  // By series.
  int64_t samples = 0;
  for (Cursor row = db_.Query(
           fmt::format(
               "SELECT s.id, {0} FROM (SELECT id AS tick FROM _tick WHERE id BETWEEN ? AND"
               " ?) CROSS JOIN {1} s ON s.id BETWEEN (tick << {2}) + ? AND (tick << {2}) + ?"
               " ORDER BY tick",
               columns, SeriesTable(subject, Tier::kRaw), kSeriesIdBits),
           pack.first_tick, pack.last_tick, next_series, last_series);
       row.Next(); ++samples) {
    std::vector<ChunkColumn>& chunk = chunks[SeriesIdOf(row.Int(0))];
    if (chunk.empty()) chunk.resize(row.column_count());
    chunk.front().Add(static_cast<double>(SlotOf(row.Int(0))));
    for (int column = 1; column < std::ssize(chunk); ++column)
      chunk[column].Add(row.MaybeReal(column));
  }
  for (const auto& [series_id, chunk] : chunks) {
    db_.Run(fmt::format("INSERT INTO {} VALUES (?, ?)", table), RowId(pack.first_tick, series_id),
            Blob{EncodeChunk(chunk)});
  }
  next_series = last_series + 1;
  return samples;
}

void Packer::RemoveRows(const TickPack& pack) {
  int64_t packed_tick = pack.last_tick;
  int64_t rows = 0;
  int64_t ticks = 0;
  for (Cursor tick = db_.Query("SELECT id, unix_ms FROM _tick WHERE id > ? AND id <= ? ORDER BY id",
                               pack.packed_tick, pack.last_tick);
       tick.Next();) {
    rows += DeleteRowsOfTick(db_, tick.Int(0), tick.Int(1));
    if (rows < kRowsPerStep && ++ticks < kSlotsPerStep) continue;
    packed_tick = tick.Int(0);
    break;
  }
  db_.Run("UPDATE _pack SET packed_tick = ? WHERE first_tick = ?", packed_tick, pack.first_tick);
}

void UnpackAll(Connection& db) {
  if (!db.Int("SELECT 1 FROM _pack")) return;
  DamagedChunks damaged;
  for (const Subject subject : kSubjects) {
    SampleReader packed(db, subject, damaged);
    SampleBatch rows(db, subject);
    for (Cursor tick = db.Query(
             "SELECT id FROM _pack CROSS JOIN _tick ON id BETWEEN first_tick AND packed_tick");
         tick.Next();) {
      packed.Read(tick.Int(0),
                  [&](size_t /*position*/, const SampleRow& row) { rows.Add(tick.Int(0), row); });
    }
    rows.Flush();
  }
  if (!damaged.empty()) {
    throw Error(DescribeDamage(db, damaged) +
                ", so older rows cannot be added: import them into another file");
  }
  db.RunScript("DELETE FROM _container_chunk; DELETE FROM _node_chunk; DELETE FROM _pack");
}

}  // namespace headroom
