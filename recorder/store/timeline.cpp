#include "recorder/store/timeline.h"

#include <cstdlib>

#include "schema/db/file_state.h"

namespace headroom {
namespace {

// The clocks are read one after another, and a leap second is not worth an event.
constexpr int64_t kClockToleranceMs = 1500;
// After an outage this long, the clock may as well be wrong.
constexpr int64_t kLongestTrustedGapMs = kDayMs;

}  // namespace

Timeline::Timeline(Connection& db) : db_(db), last_written_ms_(NewestMs(db)) {
  Cursor row = db.Query(
      "SELECT t.unix_ms, t.monotonic_ms, t.boot_ms, n.boot_id FROM _tick t"
      " CROSS JOIN _node n ON n.id = t.node WHERE t.monotonic_ms IS NOT NULL"
      " ORDER BY t.id DESC LIMIT 1");
  if (row.Next()) previous_ = {{row.Int(0), row.Int(1), row.Int(2)}, row.Text(3)};
}

std::optional<int64_t> Timeline::last_recorder_ms() const {
  return previous_ ? std::optional(previous_->time.unix_ms) : std::nullopt;
}

void Timeline::Account(const Batch& batch, const TickRow& tick) {
  int64_t step_ms = 0;
  if (batch.origin == Origin::kRecorder) {
    if (previous_) step_ms = Compare(*previous_, batch, tick);
    previous_ = {batch.time, batch.boot_id};
  }
  const int64_t since_last_ms = tick.unix_ms - last_written_ms_.value_or(tick.unix_ms);
  if (step_ms > 0 || since_last_ms > kLongestTrustedGapMs + batch.interval_ms) {
    NoteLeap(tick.unix_ms);
  } else if (since_last_ms < -kMinuteMs) {
    db_.Run("DELETE FROM _clock_leap WHERE to_ms > ?", tick.unix_ms);
  }
  last_written_ms_ = tick.unix_ms;
}

int64_t Timeline::Compare(const Previous& previous, const Batch& batch, const TickRow& tick) {
  const int64_t wall_ms = batch.time.unix_ms - previous.time.unix_ms;
  const int64_t boot_ms = batch.time.boot_ms - previous.time.boot_ms;
  const int64_t awake_ms = batch.time.monotonic_ms - previous.time.monotonic_ms;
  const bool rebooted = batch.boot_id != previous.boot_id || boot_ms < 0;
  const int64_t elapsed_ms = rebooted ? std::max<int64_t>(0, wall_ms) : boot_ms;
  const int64_t step_ms =
      std::abs(wall_ms - elapsed_ms) > kClockToleranceMs ? wall_ms - elapsed_ms : 0;
  if (step_ms != 0) InsertEvent(db_, tick, {}, "clock_step", {{"step_s", ToSeconds(step_ms)}});

  const Health& health = batch.health;
  const int64_t covered_ms = batch.node_sample ? batch.node_sample->interval_ms : batch.interval_ms;
  int64_t missed_ms = std::max<int64_t>(0, elapsed_ms - covered_ms);
  std::string reason;
  if (rebooted) {
    reason = "reboot";
  } else if (health.dropped_ticks > 0) {
    reason = "storage";
  } else if (boot_ms - awake_ms > kClockToleranceMs) {
    reason = "suspend";
  } else if (health.skipped_ticks > 0) {
    reason = "late";
    missed_ms = health.skipped_ticks * batch.interval_ms;
  } else if (missed_ms > batch.interval_ms / 2) {
    reason = "stopped";
  } else {
    return step_ms;
  }
  InsertEvent(db_, tick, {}, "gap",
              {{"reason", reason},
               {"duration_s", ToSeconds(missed_ms)},
               {"from", FormatUtc(previous.time.unix_ms)},
               {"skipped_ticks", static_cast<double>(health.skipped_ticks)},
               {"dropped_ticks", static_cast<double>(health.dropped_ticks)}});
  return step_ms;
}

void Timeline::NoteLeap(int64_t to_ms) {
  // From the latest data before it: a clock that comes back from 1970 passes over nothing new.
  db_.Run(
      "REPLACE INTO _clock_leap SELECT ?1, max(unix_ms) FROM _tick WHERE unix_ms < ?1"
      " HAVING max(unix_ms) IS NOT NULL",
      to_ms);
}

int64_t CutoffMs(Connection& db, int64_t newest_ms, int64_t age_ms) {
  int64_t cutoff_ms = newest_ms - age_ms;
  Cursor leaps = db.Query(
      "SELECT from_ms, to_ms FROM _clock_leap WHERE to_ms <= ? ORDER BY to_ms DESC", newest_ms);
  while (leaps.Next() && cutoff_ms < leaps.Int(1)) cutoff_ms -= leaps.Int(1) - leaps.Int(0);
  return cutoff_ms;
}

}  // namespace headroom
