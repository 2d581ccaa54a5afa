#include "recorder/ingest/merge/samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "recorder/store/process_lists.h"
#include "schema/db/file_state.h"
#include "schema/db/layout.h"
#include "schema/db/packs.h"
#include "schema/db/rollup_row.h"
#include "schema/db/totals_row.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::string_view kCopiedTickColumns =
    "unix_ms, covered_ms, interval_ms, monotonic_ms, boot_ms, tick_duration_us, skipped_ticks,"
    " dropped_ticks, queue_depth, errors, file_bytes, wal_bytes";

// Most rollup rows are copied whole. A row at a seam, whose bucket holds duplicate time, gains only
// the finer rows that were copied. Say the destination has a run until 10:20, and the source from
// 10:00. The hour to 11:00 gains the source's samples after 10:20, and the next hour is copied.
class SampleMerger {
 public:
  SampleMerger(Connection& source, Connection& db, const MergedSeriesMap& series,
               ImportResult& result)
      : source_(source),
        db_(db),
        series_(series),
        result_(result),
        source_is_imported_(IsImported(source)),
        source_denominators_(source),
        denominators_(db),
        samples_{SampleReader(source, Subject::kContainer, damaged_),
                 SampleReader(source, Subject::kNode, damaged_)} {
    int64_t expired_ms = kAllTime.from_ms;
    for (const Tier tier : {Tier::kDay, Tier::kHour, Tier::kFiveMinutes}) {
      expired_ms =
          std::max(expired_ms, source
                                   .Int("SELECT max(unix_ms) FROM _bucket WHERE span_ms = ?"
                                        " AND thinned_ms IS NOT NULL",
                                        SpanMs(tier))
                                   .value_or(expired_ms));
      whole_after_ms_[Finer(tier)] = expired_ms;
    }
  }

  std::map<int64_t, int64_t> Merge(const ImportProgress& progress) && {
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
    for (const auto& [source_row, run] : SeriesOf(Subject::kContainer)) {
      if (run.is_new) CopyTotals(source_row, run.row);
      CopyLastProcessLists(source_, source_row, db_, run.row);
    }
    MarkDamageAsThinned();
    return std::move(first_added_ms_);
  }

 private:
  const std::map<int64_t, MergedSeries>& SeriesOf(Subject subject) {
    return series_[static_cast<size_t>(subject)];
  }

  // Queries then answer for that time from the rollups, which are whole.
  void MarkDamageAsThinned() {
    if (damaged_.empty()) return;
    result_.notes.push_back(DescribeDamage(source_, damaged_) + ": only their rollups are merged");
    for (const DamagedChunk& chunk : damaged_) {
      const Window times = TimesOf(source_, chunk);
      db_.Run(
          "UPDATE _bucket SET thinned_ms = unix_ms WHERE span_ms = ?1"
          " AND unix_ms >= ?2 AND unix_ms < ?3 + ?1",
          SpanMs(Tier::kFiveMinutes), times.from_ms, times.to_ms);
    }
  }

  bool IsAtSeam(const MergedSeries& series, Tier tier, int64_t unix_ms) {
    const int64_t end_ms = CeilTo(unix_ms, SpanMs(tier));
    return Overlaps(series.claim.duplicate, {end_ms - SpanMs(tier), end_ms}) ||
           seam_gains_.contains({&series, tier, end_ms});
  }

  // Adds a copied row to the coarser rows at seams, if it is the finest that the source has left.
  template <typename Add>
  void AddToSeams(const MergedSeries& series, Tier tier, int64_t unix_ms, bool was_trimmed,
                  const Add& add) {
    if (series.claim.duplicate.empty() || tier == Tier::kDay ||
        unix_ms <= whole_after_ms_.at(tier) ||
        (tier != Tier::kRaw && unix_ms > whole_after_ms_.at(Finer(tier)))) {
      return;
    }
    for (const Tier coarser : kRollupTiers) {
      if (coarser <= tier || !(was_trimmed || IsAtSeam(series, coarser, unix_ms))) continue;
      add(seam_gains_[{&series, coarser, CeilTo(unix_ms, SpanMs(coarser))}]);
    }
  }

  void MergeTick(const Cursor& tick) {
    const int64_t unix_ms = tick.Int(2);
    const bool has_process_lists =
        source_
            .Int("SELECT 1 FROM _process_list WHERE id BETWEEN ? AND ?", RowId(tick.Int(0), 0),
                 RowId(tick.Int(0), kLastSeriesId))
            .has_value();
    std::optional<int64_t> copy;
    bool has_samples = false;
    for (const Subject subject : kSubjects) {
      samples_[static_cast<size_t>(subject)].Read(
          tick.Int(0), [&](size_t /*position*/, SampleRow& row) {
            has_samples = true;
            const MergedSeries& series = SeriesOf(subject).at(row.series_id);
            const bool held = Overlaps(series.claim.duplicate, {unix_ms - 1, unix_ms});
            if (subject == Subject::kContainer) ++(held ? result_.rows_held : result_.rows_added);
            if (held) return;
            if (!copy) copy = CopyTick(tick);
            const bool was_trimmed = TrimDuplicateTime(row.sample, unix_ms, series.claim.duplicate);
            if (subject == Subject::kContainer && has_process_lists) {
              CopyProcessList(source_, RowId(tick.Int(0), row.series_id), db_,
                              RowId(*copy, series.row));
            }
            row.series_id = series.row;
            row.version = series.VersionFor(row.version);
            InsertSample(db_, subject, *copy, row);
            AddToSeams(series, Tier::kRaw, unix_ms, was_trimmed, [&](Summary& gain) {
              Derive(row.sample, denominators_.Of(subject, row.series_id, row.version));
              gain.Add(row.sample, row.version);
              gain.AddToHistograms(row.sample);
            });
          });
    }
    // A summary's ticks have no samples, and readers need them for its newest time.
    if (!has_samples && source_is_imported_ &&
        !db_.Int("SELECT 1 FROM _tick WHERE unix_ms = ? AND node = ?", unix_ms,
                 SeriesOf(Subject::kNode).at(tick.Int(1)).row)) {
      CopyTick(tick);
    }
  }

  int64_t CopyTick(const Cursor& tick) {
    const int64_t node = SeriesOf(Subject::kNode).at(tick.Int(1)).row;
    const int64_t unix_ms = tick.Int(2);
    Cursor insert =
        db_.Query(fmt::format("INSERT INTO _tick (node, {}) VALUES ({})", kCopiedTickColumns,
                              Placeholders(tick.column_count() - 1)),
                  node);
    for (int column = 2; column < tick.column_count(); ++column) insert.Bind(tick.MaybeInt(column));
    insert.Next();
    const Window times = result_.times.value_or(Window{unix_ms, unix_ms});
    result_.times = {std::min(times.from_ms, unix_ms), std::max(times.to_ms, unix_ms)};
    int64_t& first_ms = first_added_ms_.try_emplace(node, unix_ms).first->second;
    first_ms = std::min(first_ms, unix_ms);
    return db_.last_insert_id();
  }

  // Returns whether the source owns any of the bucket's time.
  bool MergeRollup(Subject subject, Tier tier, const Window& span, int64_t source_row,
                   Summary& offered) {
    const MergedSeries& series = SeriesOf(subject).at(source_row);
    const bool is_at_seam = IsAtSeam(series, tier, span.to_ms);
    if (is_at_seam && !Overlaps(series.claim.owned, span)) return false;
    const int64_t bucket = BucketOf(tier, span.to_ms);
    offered.version = series.VersionFor(offered.version);
    Summary held;
    if (!series.is_new) {
      ReadRollups(db_, subject, tier, bucket, {series.row, series.row}, denominators_,
                  [&](int64_t /*row*/, const Summary& stored) { held = stored; });
    }
    if (!is_at_seam)
      AddToSeams(series, tier, span.to_ms, false, [&](Summary& gain) { gain.Merge(offered); });
    Summary merged = is_at_seam ? std::move(seam_gains_[{&series, tier, span.to_ms}]) : offered;
    int64_t version = merged.samples == 0 ? held.version : merged.version;
    if (held.samples > 0) version = std::max(version, held.version);
    merged.Merge(held);
    merged.version = version;
    // Without its finer rows, the source's row cannot be divided, and the fuller of the two counts.
    if (is_at_seam && span.from_ms < whole_after_ms_.at(Tier::kRaw) &&
        offered.covered_ms > merged.covered_ms) {
      merged = offered;
    }
    if (merged.covered_ms <= held.covered_ms) return true;
    WriteRollup(db_, subject, tier, bucket, series.row, merged);
    if (subject != Subject::kContainer) return true;
    ++result_.rollups_added;
    if (tier == Tier::kDay && !series.is_new) AddGainToTotals(source_row, series.row, held, merged);
    return true;
  }

  void MergeBucket(Tier tier, const Cursor& bucket_row) {
    const Window span{bucket_row.Int(0) - SpanMs(tier), bucket_row.Int(0)};
    bool is_used = false;
    for (const Subject subject : kSubjects) {
      ReadRollups(source_, subject, tier, BucketOf(tier, span.to_ms), AllSeries(),
                  source_denominators_, [&](int64_t row, Summary& offered) {
                    is_used |= MergeRollup(subject, tier, span, row, offered);
                  });
    }
    if (!is_used) return;
    // What one file lost in this bucket is missing from the whole.
    db_.Run(
        "INSERT INTO _bucket (span_ms, unix_ms, time, thinned_ms, hourly_histograms)"
        " VALUES (?1, ?2, datetime(?2 / 1000, 'unixepoch'), ?3, ?4)"
        " ON CONFLICT DO UPDATE SET thinned_ms = coalesce(max(thinned_ms, ?3), thinned_ms, ?3),"
        " hourly_histograms = hourly_histograms AND ?4",
        SpanMs(tier), span.to_ms, bucket_row.MaybeInt(1), bucket_row.Int(2));
  }

  void AddGainToTotals(int64_t source_row, int64_t row, const Summary& before, Summary after) {
    after.samples -= before.samples;
    after.covered_ms -= before.covered_ms;
    for (size_t index = 0; index < kMetricCount; ++index) {
      after.parts[index].sum -= before.parts[index].sum;
    }
    Cursor seen =
        source_.Query("SELECT first_ms, last_ms FROM _container_total WHERE id = ?", source_row);
    if (seen.Next()) AddToTotals(db_, Subject::kContainer, row, after, {seen.Int(0), seen.Int(1)});
  }

  // They also hold the days that have expired.
  void CopyTotals(int64_t source_row, int64_t row) {
    Cursor totals = source_.Query("SELECT * FROM _container_total WHERE id = ?", source_row);
    if (!totals.Next()) return;
    std::vector<std::string> columns(totals.column_count());
    for (int column = 0; column < totals.column_count(); ++column)
      columns[column] = totals.ColumnName(column);
    Cursor insert = db_.Query(fmt::format("INSERT INTO _container_total ({}) VALUES ({})",
                                          Join(columns, ", "), Placeholders(columns.size())),
                              row);
    for (int column = 1; column < totals.column_count(); ++column) insert.Bind(totals.Any(column));
    insert.Next();
  }

  Connection& source_;
  Connection& db_;
  const MergedSeriesMap& series_;
  ImportResult& result_;
  bool source_is_imported_;
  DenominatorCache source_denominators_;
  DenominatorCache denominators_;
  DamagedChunks damaged_;
  std::array<SampleReader, kSubjects.size()> samples_;  // Of the source.
  std::map<Tier, int64_t> whole_after_ms_;  // The source has lost none of the tier's later rows.
  std::map<std::tuple<const MergedSeries*, Tier, int64_t>, Summary>
      seam_gains_;  // By bucket's end.
  std::map<int64_t, int64_t> first_added_ms_;
};

}  // namespace

std::map<int64_t, int64_t> MergeSamples(Connection& source, Connection& db,
                                        const MergedSeriesMap& series,
                                        const ImportProgress& progress, ImportResult& result) {
  return SampleMerger(source, db, series, result).Merge(progress);
}

}  // namespace headroom
