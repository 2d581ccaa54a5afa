#include "recorder/store/retention.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/store/expiry.h"
#include "recorder/store/timeline.h"
#include "schema/db/file_state.h"

namespace headroom {
namespace {

constexpr int64_t kPagesPerShrink = 256;
// The default status window, which is kept raw for as long as anything else can go.
constexpr int64_t kPreciousMs = 5 * kMinuteMs;

int64_t PragmaValue(Connection& db, std::string_view name) {
  return db.Int(fmt::format("PRAGMA {}", name)).value_or(0);
}

// A tick that was written after one that is kept is young, whatever a clock that was behind said.
// Imports are written in any order.
int64_t FirstTickToKeep(Connection& db, int64_t cutoff_ms) {
  return IsImported(db)
             ? INT64_MAX
             : db.Int("SELECT id FROM _tick WHERE unix_ms > ? ORDER BY unix_ms", cutoff_ms)
                   .value_or(INT64_MAX);
}

// A recording is packed in the order of its writing, whatever the clock said in between. The ticks
// on both sides of the cutoff must agree on how far, so that one wrong clock packs nothing early.
Packer::Due DueToPack(Connection& db, int64_t cutoff_ms) {
  if (IsImported(db)) return {cutoff_ms, INT64_MAX};
  const int64_t last_old_tick =
      db.Int("SELECT id FROM _tick WHERE unix_ms <= ? ORDER BY unix_ms DESC", cutoff_ms)
          .value_or(0);
  return {kForever, std::min(last_old_tick + 1, FirstTickToKeep(db, cutoff_ms))};
}

}  // namespace

bool Retention::Step(const RetentionPolicy& policy, bool exact, int64_t free_bytes) {
  const std::optional<int64_t> newest_ms = NewestMs(db_);
  if (!newest_ms) return false;
  const int64_t page_bytes = PragmaValue(db_, "page_size");
  const int64_t limit_pages = (policy.max_size_bytes - policy.WalAllowanceBytes()) / page_bytes;
  if (roller_.Step(exact ? kForever : -kForever) || ExpireByAge(policy, *newest_ms, exact)) {
    return true;
  }
  // A pack's chunks are written before its rows are freed, and twice: to the WAL and to the file.
  const int64_t free_pages = PragmaValue(db_, "freelist_count");
  const int64_t room_bytes =
      std::min(free_bytes + (free_pages * page_bytes), policy.max_size_bytes) / 2;
  if (packer_.Continue() || BeginPack(policy, *newest_ms, exact, room_bytes)) return true;
  // The file itself must come down before more is added, so shrinking does not wait for the end.
  if (Shrink(limit_pages, exact)) return true;
  const int64_t used_pages = PragmaValue(db_, "page_count") - free_pages;
  return used_pages > limit_pages && ShedForSize(*newest_ms);
}

bool Retention::BeginPack(const RetentionPolicy& policy, int64_t newest_ms, bool exact,
                          int64_t room_bytes) {
  if (!policy.packs()) return false;
  const int64_t cutoff_ms = CutoffMs(db_, newest_ms, policy.raw_ms);
  const Packer::Due due = DueToPack(db_, cutoff_ms);
  const std::optional<Packer::Tick> first = packer_.NextTick(due);
  if (!first) return false;
  // Longer chunks compress better, so rows wait for a full pack, or for a tenth of their age.
  const int64_t grace_ms = std::min(policy.raw_ms / 10, Packer::PackSpanMs(first->interval_ms));
  if (!exact && !packer_.NextTick(DueToPack(db_, cutoff_ms - grace_ms))) return false;
  if (roller_.Step(cutoff_ms)) return true;
  if (first->id > RolledTick(db_)) return false;
  packer_.Begin(*first, due, room_bytes);
  return true;
}

bool Retention::ExpireByAge(const RetentionPolicy& policy, int64_t newest_ms, bool exact) {
  const auto cutoff_ms = [&](Tier tier) { return CutoffMs(db_, newest_ms, policy.AgeMs(tier)); };
  const int64_t raw_cutoff_ms = cutoff_ms(Tier::kRaw);
  const int64_t grace_ms =
      exact || expiring_ticks_ ? 0 : std::min(policy.AgeMs(Tier::kRaw) / 10, kMinuteMs);
  expiring_ticks_ =
      OldestMs(db_, Tier::kRaw).value_or(kForever) <= raw_cutoff_ms - grace_ms &&
      (roller_.Step(raw_cutoff_ms) ||
       ExpireTicks(db_, {-kForever, raw_cutoff_ms}, FirstTickToKeep(db_, raw_cutoff_ms)));
  const int64_t five_minute_cutoff_ms = cutoff_ms(Tier::kFiveMinutes);
  const int64_t hourly_cutoff_ms = cutoff_ms(Tier::kHour);
  if (expiring_ticks_ || ExpireBuckets(db_, Tier::kFiveMinutes, five_minute_cutoff_ms) ||
      ExpireHourlyHistograms(db_, five_minute_cutoff_ms) ||
      ExpireBuckets(db_, Tier::kHour, hourly_cutoff_ms)) {
    return true;
  }
  if (ExpireBuckets(db_, Tier::kDay, hourly_cutoff_ms)) return may_have_orphans_ = true;
  return may_have_orphans_ = may_have_orphans_ && ExpireOrphans(db_);
}

bool Retention::ShedForSize(int64_t newest_ms) {
  // What a wrong clock left in the future would otherwise outlive everything.
  if (ExpireTicks(db_, {newest_ms + kDayMs, kForever})) return true;
  // A hundredth of the tier at a time, so that a small budget is not emptied in one step.
  const auto oldest_part_ms = [&](Tier tier) {
    const int64_t oldest_ms = OldestMs(db_, tier).value_or(newest_ms);
    return oldest_ms + ((newest_ms - oldest_ms) / 100);
  };
  const auto shed_ticks = [&](int64_t up_to_ms) {
    const int64_t cutoff_ms = std::min(up_to_ms, oldest_part_ms(Tier::kRaw));
    return ExpireTicks(db_, {-kForever, cutoff_ms}) ||
           (OldestMs(db_, Tier::kRaw) <= cutoff_ms && roller_.Step(up_to_ms));
  };
  const auto shed_buckets = [&](Tier tier) {
    return ExpireBuckets(db_, tier, oldest_part_ms(tier));
  };
  if (shed_ticks(newest_ms - kPreciousMs) || shed_buckets(Tier::kFiveMinutes) ||
      ExpireHourlyHistograms(db_, newest_ms - kDayMs) || shed_buckets(Tier::kHour)) {
    return true;
  }
  if (shed_buckets(Tier::kDay)) return may_have_orphans_ = true;
  return EvictEndedContainers(db_) || shed_ticks(newest_ms - 1);
}

bool Retention::Shrink(int64_t limit_pages, bool exact) {
  const int64_t pages = PragmaValue(db_, "page_count");
  const int64_t free_pages = PragmaValue(db_, "freelist_count");
  const int64_t spare_pages = std::max(kPagesPerShrink, pages / 50);
  shrinking_ =
      free_pages > 0 && (shrinking_ || exact || pages > limit_pages || free_pages > spare_pages);
  if (!shrinking_) return false;
  // `prune` may be run on a full disk, where a step must fit in what is left.
  const int64_t step_pages =
      std::clamp<int64_t>(limit_pages / 64, 8, exact ? kPagesPerShrink / 4 : kPagesPerShrink);
  db_.RunScript(fmt::format("PRAGMA incremental_vacuum({})", step_pages));
  // It does nothing in a copy that was made without incremental vacuum.
  return shrinking_ = PragmaValue(db_, "freelist_count") < free_pages;
}

}  // namespace headroom
