#include "queries/read/file_reader.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "schema/db/open.h"

namespace headroom {
namespace {

TickMark MarkOf(Cursor row) { return row.Next() ? TickMark{row.Int(0), row.Int(1)} : TickMark{}; }

std::optional<int64_t> OldestTickMs(Connection& db) {
  return db.Int("SELECT min(unix_ms) FROM _tick");
}

}  // namespace

FileReader::FileReader(std::filesystem::path file, CancellationCheck is_cancelled)
    : file_(std::move(file)), is_cancelled_(std::move(is_cancelled)) {
  Open();
  newest_tick_ = MarkOf(db().Query("SELECT id, unix_ms FROM _tick ORDER BY id DESC LIMIT 1"));
  rank_ = RankOf(db());
  is_imported_ = IsImported(db());
  has_reservations_ = db().Int("SELECT 1 FROM _reservation").has_value();
  recorder_tick_ = LastRecorderTick(db());
  raw_times_ = {OldestTickMs(db()).value_or(0), LastUpToMs(Tier::kRaw, INT64_MAX).value_or(0)};
  last_interval_ms_ = IntervalAtMs(INT64_MAX);
}

Connection& FileReader::Open() {
  Connection& db = db_.emplace(OpenForReading(file_, Views::kSkipped));
  if (is_cancelled_) {
    constexpr int kStepsBetweenChecks = 5000;
    sqlite3_progress_handler(
        db.handle(), kStepsBetweenChecks,
        [](void* check) { return (*static_cast<CancellationCheck*>(check))() ? 1 : 0; },
        &is_cancelled_);
  }
  // Scans read each page once, and many files may be open.
  db.RunScript("PRAGMA cache_size = -512; BEGIN");
  rolled_tick_ = headroom::RolledTick(db);
  Cursor unrolled = db.Query(
      "SELECT min(unix_ms - covered_ms), max(+unix_ms) FROM _tick WHERE id > ?", rolled_tick_);
  unrolled.Next();
  unrolled_times_ =
      unrolled.MaybeInt(0) ? std::optional(Window{unrolled.Int(0), unrolled.Int(1)}) : std::nullopt;
  return db;
}

Connection& FileReader::db() {
  if (db_) return *db_;
  Connection* opened = nullptr;
  try {
    opened = &Open();
  } catch (const Error& failure) {
    throw StorageError(StorageError::Cause::kOther, failure.what());
  }
  Connection& db = *opened;
  // A later copy of the same recording keeps its row ids, and any other file does not.
  if (db.Int("SELECT unix_ms FROM _tick WHERE id = ?", newest_tick_.id) != newest_tick_.unix_ms) {
    throw StorageError(StorageError::Cause::kOther, "it was replaced while it was being read");
  }
  has_expired_meanwhile_ = has_expired_meanwhile_ || OldestTickMs(db) != raw_times_.from_ms;
  if (has_expired_meanwhile_) outline_.reset();
  return db;
}

void FileReader::Close() {
  tick_readers_.clear();
  db_.reset();
}

void FileReader::Suspend() {
  if (db_ && !outline_) {
    Nodes();
    Outline outline;
    for (const Tier tier : kRollupTiers) {
      outline.expired_up_to_ms[Finer(tier)] =
          db().Int(
                  "SELECT thinned_ms FROM _bucket WHERE span_ms = ? AND thinned_ms IS NOT NULL"
                  " ORDER BY unix_ms DESC",
                  SpanMs(tier))
              .value_or(INT64_MIN);
    }
    Cursor days = db().Query(
        "SELECT min(unix_ms) - ?1, max(iif(hourly_histograms, 0, unix_ms)) FROM _bucket"
        " WHERE span_ms = ?1",
        kDayMs);
    days.Next();
    outline.first_day_ms = days.Int(0);
    outline.histograms_expired_up_to_ms = days.Int(1);
    outline.steady_since_ms = db().Int(
        "SELECT min(unix_ms) FROM (SELECT unix_ms, interval_ms FROM _tick ORDER BY unix_ms DESC"
        " LIMIT 200) HAVING min(interval_ms) = max(interval_ms)");
    outline_ = std::move(outline);
  }
  Close();
}

bool FileReader::IsIntact(const Segment& segment, bool with_histograms) {
  const int64_t from_ms = segment.window.from_ms;
  const int64_t to_ms = segment.window.to_ms;
  const bool needs_hourly_histograms = with_histograms && segment.tier == Tier::kHour;
  return std::ranges::none_of(kRollupTiers, [&](Tier coarser) {
    if (coarser <= segment.tier) return false;
    if (outline_ &&
        (to_ms <= outline_->first_day_ms ||
         (from_ms >= outline_->expired_up_to_ms.at(Finer(coarser)) &&
          (!needs_hourly_histograms || from_ms >= outline_->histograms_expired_up_to_ms)))) {
      return false;
    }
    return db()
        .Int(
            "SELECT 1 FROM _bucket WHERE span_ms = ?1 AND unix_ms > ?2 AND unix_ms < ?3 + ?1"
            " AND (thinned_ms > ?2 OR (?4 AND NOT hourly_histograms)) LIMIT 1",
            SpanMs(coarser), from_ms, to_ms, needs_hourly_histograms ? 1 : 0)
        .has_value();
  });
}

bool FileReader::HasPackedSamples(const Window& window) {
  return db()
      .Int(fmt::format("SELECT 1 FROM _tick t WHERE EXISTS (SELECT 1 FROM _pack)"
                       " AND unix_ms > ? AND unix_ms <= ? AND {}",
                       kIsPackedSql),
           window.from_ms, window.to_ms)
      .has_value();
}

std::optional<int64_t> FileReader::RawExpiredUpToMs(const Window& window) {
  if (IsIntact({Tier::kRaw, window}, false)) return std::nullopt;
  return db().Int(
      "SELECT min(max(thinned_ms), ?2) FROM _bucket WHERE thinned_ms > ?1 AND unix_ms - span_ms < "
      "?2",
      window.from_ms, window.to_ms);
}

int64_t FileReader::IntervalAtMs(int64_t at_ms) {
  if (outline_ && at_ms >= outline_->steady_since_ms.value_or(raw_times_.to_ms)) {
    return last_interval_ms_;
  }
  return db()
      .Int("SELECT interval_ms FROM _tick WHERE unix_ms <= ? ORDER BY unix_ms DESC LIMIT 1", at_ms)
      .value_or(0);
}

int64_t FileReader::LongestIntervalNearMs(int64_t at_ms) {
  return db()
      .Int("SELECT max(interval_ms) FROM _tick WHERE unix_ms > ? AND unix_ms <= ?",
           at_ms - std::max(5 * kMinuteMs, 2 * IntervalAtMs(at_ms)), at_ms)
      .value_or(0);
}

std::optional<int64_t> FileReader::FirstAfterMs(Tier tier, int64_t at_ms) {
  return tier == Tier::kRaw
             ? db().Int("SELECT min(unix_ms) FROM _tick WHERE unix_ms > ?", at_ms)
             : db().Int("SELECT min(unix_ms) FROM _bucket WHERE span_ms = ? AND unix_ms > ?",
                        SpanMs(tier), at_ms);
}

std::optional<int64_t> FileReader::LastUpToMs(Tier tier, int64_t at_ms) {
  return tier == Tier::kRaw
             ? db().Int("SELECT max(unix_ms) FROM _tick WHERE unix_ms <= ?", at_ms)
             : db().Int("SELECT max(unix_ms) FROM _bucket WHERE span_ms = ? AND unix_ms <= ?",
                        SpanMs(tier), at_ms);
}

std::vector<Window> FileReader::TickTimesOfNodes(const Window& window) {
  std::vector<Window> times;
  for (Cursor rows = db().Query("SELECT min(unix_ms), max(unix_ms) FROM _tick"
                                " WHERE unix_ms > ? AND unix_ms <= ? GROUP BY node",
                                window.from_ms, window.to_ms);
       rows.Next();) {
    times.push_back({rows.Int(0), rows.Int(1)});
  }
  return times;
}

int64_t FileReader::RolledTick() { return headroom::RolledTick(db()); }

std::optional<StoredTick> FileReader::TickAfter(int64_t id) {
  Cursor row = db().Query(
      "SELECT id, unix_ms, node, interval_ms, tick_duration_us, skipped_ticks, dropped_ticks,"
      " queue_depth, errors, file_bytes, wal_bytes FROM _tick WHERE id > ? ORDER BY id LIMIT 1",
      id);
  if (!row.Next()) return std::nullopt;
  StoredTick tick{{row.Int(0), row.Int(1)}, row.Int(2), row.Int(3)};
  if (row.MaybeInt(4)) {
    tick.health = {row.Int(4), row.Int(5), row.Int(6), row.Int(7),
                   row.Int(8), row.Int(9), row.Int(10)};
  }
  return tick;
}

TickMark FileReader::FindTick(const TickMark& mark) {
  if (db().Int("SELECT unix_ms FROM _tick WHERE id = ?", mark.id) == mark.unix_ms) return mark;
  return MarkOf(db().Query(
      "SELECT id, unix_ms FROM _tick WHERE unix_ms <= ? ORDER BY 2 DESC, 1 DESC", mark.unix_ms));
}

int64_t FileReader::TickWellBefore(const TickMark& mark, int64_t apart_ms) {
  return db()
      .Int("SELECT id FROM _tick WHERE id < ? AND abs(unix_ms - ?) > ? ORDER BY id DESC", mark.id,
           mark.unix_ms, apart_ms)
      .value_or(0);
}

std::optional<RecorderTick> FileReader::RecorderTickUpTo(int64_t id) {
  return LastRecorderTick(db(), id);
}

}  // namespace headroom
