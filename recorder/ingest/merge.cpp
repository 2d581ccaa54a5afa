#include "recorder/ingest/merge.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/merge_members.h"
#include "recorder/ingest/run_writer.h"
#include "recorder/store/rollup_writer.h"
#include "schema/db/layout.h"
#include "schema/db/rollup_row.h"
#include "schema/db/totals_row.h"

namespace headroom {
namespace {

constexpr std::string_view kCopiedTickColumns =
    "unix_ms, covered_ms, interval_ms, monotonic_ms, boot_ms, tick_duration_us, skipped_ticks,"
    " dropped_ticks, queue_depth, errors, file_bytes, wal_bytes";

class DatabaseMerger {
 public:
  DatabaseMerger(Connection& source, Connection& db, ImportResult& result)
      : source_(source),
        db_(db),
        result_(result),
        members_(MergeMembers(source, db)),
        source_yardsticks_(source),
        yardsticks_(db) {}

  void Merge(const ImportProgress& progress) {
    const int64_t last_held_tick = db_.Int("SELECT max(id) FROM _tick").value_or(0);
    const auto slots = static_cast<double>(
        source_.Int("SELECT (SELECT count(*) FROM _tick) + count(*) FROM _bucket").value_or(1));
    double done = 0;
    for (Cursor ticks = source_.Query(
             fmt::format("SELECT id, node, {} FROM _tick ORDER BY id", kCopiedTickColumns));
         ticks.Next();) {
      progress("merging", ++done / slots);
      MergeTick(ticks);
    }
    for (const Tier tier : kRollupTiers) {
      for (Cursor buckets = source_.Query("SELECT unix_ms, thinned_ms, hourly_histograms"
                                          " FROM _bucket WHERE span_ms = ? ORDER BY 1",
                                          SpanMs(tier));
           buckets.Next();) {
        progress("merging", ++done / slots);
        MergeBucket(tier, buckets);
      }
    }
    for (const auto& [source_row, container] : MembersOf(Subject::kContainer)) {
      MergeTotals(source_row, container);
    }
    for (const auto& [source_row, node] : MembersOf(Subject::kNode)) {
      KeepTicksInOrder(node.row, last_held_tick);
      // A recorder's own file knows which of its containers run; only a later file overrules it.
      const bool has_two_files =
          db_.Int("SELECT 1 FROM _tick WHERE node = ? AND id <= ?", node.row, last_held_tick)
              .has_value();
      if (has_two_files && !node.fresh.empty()) EndAbsentContainers(db_, node.row);
    }
  }

 private:
  const std::map<int64_t, MergedMember>& MembersOf(Subject subject) {
    return members_[static_cast<size_t>(subject)];
  }

  void MergeTick(const Cursor& tick) {
    const int64_t unix_ms = tick.Int(2);
    std::optional<int64_t> copy;
    for (const Subject subject : kSubjects) {
      ReadSamples(source_, subject, tick.Int(0), AllMembers(), [&](SampleRow& row) {
        const MergedMember& member = MembersOf(subject).at(row.member);
        const bool held = AnyOverlaps(member.held, {unix_ms - 1, unix_ms});
        if (subject == Subject::kContainer) ++(held ? result_.rows_held : result_.rows_added);
        if (held) return;
        if (!copy) copy = CopyTick(tick);
        row.member = member.row;
        row.spell = member.SpellFor(row.spell);
        InsertSample(db_, subject, *copy, row);
      });
    }
  }

  int64_t CopyTick(const Cursor& tick) {
    Cursor insert =
        db_.Query(fmt::format("INSERT INTO _tick (node, {}) VALUES ({})", kCopiedTickColumns,
                              Placeholders(tick.column_count() - 1)),
                  MembersOf(Subject::kNode).at(tick.Int(1)).row);
    for (int column = 2; column < tick.column_count(); ++column) insert.Bind(tick.MaybeInt(column));
    insert.Next();
    const Window times = result_.times.value_or(Window{INT64_MAX, INT64_MIN});
    result_.times = {std::min(times.from_ms, tick.Int(2)), std::max(times.to_ms, tick.Int(2))};
    return db_.last_insert_id();
  }

  // Queries take a container's highest tick for its latest.
  void KeepTicksInOrder(int64_t node, int64_t last_held_tick) {
    const std::optional<int64_t> first_new_ms =
        db_.Int("SELECT min(+unix_ms) FROM _tick WHERE node = ? AND id > ?", node, last_held_tick);
    if (!db_.Int("SELECT 1 FROM _tick WHERE node = ? AND +id <= ? AND unix_ms > ?", node,
                 last_held_tick, first_new_ms)) {
      return;
    }
    std::vector<int64_t> ticks;
    for (Cursor rows =
             db_.Query("SELECT id FROM _tick WHERE node = ? AND unix_ms >= ? ORDER BY unix_ms, id",
                       node, first_new_ms);
         rows.Next();) {
      ticks.push_back(rows.Int(0));
    }
    int64_t next = db_.Int("SELECT max(id) FROM _tick").value_or(0);
    for (const int64_t tick : ticks) {
      db_.Run("UPDATE _tick SET id = ? WHERE id = ?", ++next, tick);
      for (const Subject subject : kSubjects) {
        db_.Run(fmt::format("UPDATE {} SET id = id + ? WHERE id BETWEEN ? AND ?",
                            SeriesTable(subject, Tier::kRaw)),
                RowId(next - tick, 0), RowId(tick, 0), RowId(tick, kLastMember));
      }
    }
  }

  Summary HeldRollup(Subject subject, Tier tier, int64_t bucket, int64_t row) {
    Summary held;
    const auto keep = [&](int64_t /*row*/, const Summary& part) { held.Merge(part); };
    ReadRollups(db_, subject, tier, bucket, {row, row}, yardsticks_, keep);
    if (HasHistograms(tier)) ReadHistograms(db_, subject, tier, bucket, {row, row}, keep);
    return held;
  }

  // From the finer data, which is merged by now, as far as it is left.
  Summary SumAgain(Subject subject, Tier tier, const Window& span, int64_t row) {
    Summary sum;
    if (tier == Tier::kDay) {
      for (int64_t end_ms = span.from_ms + kHourMs; end_ms <= span.to_ms; end_ms += kHourMs) {
        sum.Merge(HeldRollup(subject, Tier::kHour, BucketOf(Tier::kHour, end_ms), row));
      }
      return sum;
    }
    for (Cursor ticks =
             db_.Query("SELECT id FROM _tick WHERE unix_ms > ? AND unix_ms <= ? ORDER BY unix_ms",
                       span.from_ms, span.to_ms);
         ticks.Next();) {
      ReadSamples(db_, subject, ticks.Int(0), {row, row}, [&](SampleRow& each) {
        Derive(each.sample, yardsticks_.Of(subject, row, each.spell));
        sum.Add(each.sample, each.spell);
        sum.AddToHistograms(each.sample);
      });
    }
    return sum;
  }

  bool MergeRollup(Subject subject, Tier tier, const Window& span, const MergedMember& member,
                   Summary offered) {
    const bool overlaps = AnyOverlaps(member.held, span);
    if (overlaps && !AnyOverlaps(member.fresh, span)) return false;
    const int64_t bucket = BucketOf(tier, span.to_ms);
    offered.spell = member.SpellFor(offered.spell);
    const Summary held = member.is_new ? Summary() : HeldRollup(subject, tier, bucket, member.row);
    if (overlaps) {
      // Mostly a later copy of the same file, whose row holds all that the earlier one did.
      Summary summed = SumAgain(subject, tier, span, member.row);
      // Two recorders at once split the time between them, give or take one sample.
      const int64_t slack_ms = summed.covered_ms / std::max<int64_t>(1, summed.samples);
      const bool agrees_with_raw = tier == Tier::kFiveMinutes && summed.samples > held.samples &&
                                   summed.covered_ms + slack_ms > offered.covered_ms;
      if (agrees_with_raw || summed.covered_ms > offered.covered_ms) offered = std::move(summed);
      if (offered.covered_ms <= held.covered_ms) return false;
    } else if (held.samples > 0) {
      const int64_t latest_spell = std::max(held.spell, offered.spell);
      offered.Merge(held);
      offered.spell = latest_spell;
    }
    WriteRollup(db_, subject, tier, bucket, member.row, offered);
    if (subject != Subject::kContainer) return true;
    ++result_.rollups_added;
    if (tier == Tier::kDay && !member.is_new) AddGainToTotals(member, held, offered);
    return true;
  }

  void MergeBucket(Tier tier, const Cursor& bucket_row) {
    const Window span{bucket_row.Int(0) - SpanMs(tier), bucket_row.Int(0)};
    const int64_t bucket = BucketOf(tier, span.to_ms);
    bool changed = false;
    for (const Subject subject : kSubjects) {
      ReadRollups(source_, subject, tier, bucket, AllMembers(), source_yardsticks_,
                  [&](int64_t row, Summary& offered) {
                    if (HasHistograms(tier)) {
                      ReadHistograms(source_, subject, tier, bucket, {row, row},
                                     [&](int64_t /*row*/, Summary& more) { offered.Merge(more); });
                    }
                    changed |=
                        MergeRollup(subject, tier, span, MembersOf(subject).at(row), offered);
                  });
    }
    if (!changed) return;
    // What one file lost in this bucket is missing from the whole.
    db_.Run(
        "INSERT INTO _bucket VALUES (?1, ?2, datetime(?2 / 1000, 'unixepoch'), ?3, ?4)"
        " ON CONFLICT DO UPDATE SET thinned_ms = coalesce(max(thinned_ms, ?3), thinned_ms, ?3),"
        " hourly_histograms = hourly_histograms AND ?4",
        SpanMs(tier), span.to_ms, bucket_row.MaybeInt(1), bucket_row.Int(2));
  }

  void AddGainToTotals(const MergedMember& member, const Summary& before, Summary after) {
    after.samples -= before.samples;
    after.covered_ms -= before.covered_ms;
    for (size_t index = 0; index < kMetricCount; ++index) {
      after.parts[index].sum -= before.parts[index].sum;
    }
    if (member.fresh.empty()) return;
    AddToTotals(db_, Subject::kContainer, member.row, after,
                {member.fresh.front().from_ms + 1, member.fresh.back().to_ms});
  }

  // A new container's totals also hold the days that have expired.
  void MergeTotals(int64_t source_row, const MergedMember& container) {
    if (container.is_new || !container.fresh.empty()) ++result_.containers;
    Cursor totals = source_.Query("SELECT * FROM _container_total WHERE id = ?", source_row);
    if (!container.is_new || !totals.Next()) return;
    Cursor insert = db_.Query(fmt::format("INSERT INTO _container_total VALUES ({})",
                                          Placeholders(totals.column_count())),
                              container.row);
    for (int column = 1; column < totals.column_count(); ++column) insert.Bind(totals.Any(column));
    insert.Next();
  }

  Connection& source_;
  Connection& db_;
  ImportResult& result_;
  MergedMembers members_;
  Yardsticks source_yardsticks_;
  Yardsticks yardsticks_;
};

}  // namespace

void MergeDatabase(Connection& source, Connection& db, const ImportProgress& progress,
                   ImportResult& result) {
  DatabaseMerger(source, db, result).Merge(progress);
}

}  // namespace headroom
