#include <fmt/core.h>

#include <algorithm>

#include "queries/read/file_reader.h"
#include "schema/db/coarse_samples.h"
#include "schema/db/rollup_row.h"
#include "schema/db/slot_rows.h"

namespace headroom {
namespace {

void VisitTicks(SampleReader& samples, Cursor ticks, const FileReader::RowVisitor& visit) {
  StoredRow row;
  const SampleReader::Visitor give = [&](size_t position, SampleRow& stored) {
    row.version = stored.version;
    row.sample = &stored.sample;
    visit(position, row);
  };
  while (ticks.Next()) {
    row = {.tick = ticks.Int(0), .end_ms = ticks.Int(1)};
    samples.Read(row.tick, give);
  }
}

}  // namespace

std::vector<MetricInfo> FileReader::Project(Subject subject, const Projection& projection) {
  if (projection.metrics.empty()) return {MetricsOf(subject).begin(), MetricsOf(subject).end()};
  std::vector<MetricInfo> metrics;
  for (const Metric metric : projection.metrics) {
    const MetricInfo& info = Info(metric);
    // The OOM kills are near the end of a row, and reaching them costs as much as all the rest.
    if (info.kind == MetricKind::kCount && subject == Subject::kContainer) {
      const auto [has_any, is_new] = has_any_count_.try_emplace(metric);
      if (is_new) {
        has_any->second =
            db().Int(fmt::format("SELECT 1 FROM _container_total WHERE {} > 0", info.column))
                .has_value();
      }
      if (!has_any->second) continue;
    }
    metrics.push_back(info);
  }
  return metrics;
}

void FileReader::NoteDamage() {
  if (std::exchange(described_chunks_, damaged_chunks_.size()) == damaged_chunks_.size()) return;
  damage_ = DescribeLeftOut(db(), damaged_chunks_, file_);
}

void FileReader::ReadSeries(Subject subject, const Segment& segment, std::span<const int64_t> rows,
                            const Projection& projection, const RowVisitor& visit) {
  if (rows.empty()) return;
  const auto [from_ms, to_ms] = segment.window;
  Connection& connection = db();
  SampleReader samples(connection, subject, damaged_chunks_, projection.metrics,
                       {rows.begin(), rows.end()});
  if (segment.tier == Tier::kRaw) {
    VisitTicks(samples,
               connection.Query("SELECT id, unix_ms FROM _tick WHERE unix_ms > ? AND unix_ms <= ?"
                                " ORDER BY 2",
                                from_ms, to_ms),
               visit);
    NoteDamage();
    return;
  }
  const RollupDecoder decoder(subject, segment.tier, Project(subject, projection),
                              projection.histograms);
  Summary summary;
  for (Cursor ends = connection.Query("SELECT unix_ms, sample_slot FROM _bucket WHERE span_ms = ?"
                                      " AND unix_ms > ? AND unix_ms <= ? ORDER BY 1",
                                      SpanMs(segment.tier), from_ms, to_ms);
       ends.Next();) {
    StoredRow row{.tier = segment.tier, .end_ms = ends.Int(0), .rollup = &summary};
    const int64_t bucket = BucketOf(segment.tier, row.end_ms);
    if (subject == Subject::kContainer && ends.MaybeInt(1)) {
      for (const int64_t slot : CoarseSlotsOf(connection, bucket)) {
        samples.Read(slot, [&](size_t position, SampleRow& coarse) {
          SummarizeAlone(coarse, summary);
          row.version = summary.version;
          visit(position, row);
        });
      }
      continue;
    }
    VisitSlot(connection, decoder.sql(), bucket, rows, [&](size_t position, const Cursor& cursor) {
      decoder.Decode(cursor, summary);
      row.version = summary.version;
      visit(position, row);
    });
  }
  VisitTicks(samples,
             connection.Query("SELECT id, unix_ms FROM _tick WHERE id > ? AND +unix_ms > ?"
                              " AND +unix_ms <= ?",
                              rolled_tick_, from_ms, to_ms),
             visit);
}

void FileReader::ReadNewest(Subject subject, const Segment& bucket, int64_t row,
                            const RowVisitor& visit) {
  Tier tier = bucket.tier;
  int64_t end_ms = bucket.window.to_ms;
  const int64_t last_ms =
      subject == Subject::kContainer
          ? db().Int("SELECT last_ms FROM _container_total WHERE id = ?", row).value_or(end_ms)
          : end_ms;
  for (; tier != Tier::kFiveMinutes; tier = Finer(tier)) {
    const int64_t finer_ms = SpanMs(Finer(tier));
    const int64_t from_ms = end_ms - SpanMs(tier);
    const int64_t to_ms = CeilTo(std::min(end_ms, last_ms), finer_ms);
    std::optional<int64_t> finer_end_ms = db().Int(
        fmt::format(
            "SELECT b.unix_ms FROM _bucket b CROSS JOIN {} r ON r.id = (b.unix_ms / ?1 << ?2) + ?3"
            " WHERE b.span_ms = ?1 AND b.unix_ms > ?4 AND b.unix_ms <= ?5 ORDER BY 1 DESC",
            SeriesTable(subject, Finer(tier))),
        finer_ms, kSeriesIdBits, row, from_ms, to_ms);
    if (is_imported_ && subject == Subject::kContainer && tier == Tier::kHour) {
      finer_end_ms =
          std::max(finer_end_ms,
                   db().Int(fmt::format("SELECT max(unix_ms) FROM ({}) CROSS JOIN _container_sample"
                                        " ON id = (slot << ?3) + ?4",
                                        kCoarseSlotsSql),
                            from_ms, to_ms, kSeriesIdBits, row));
    }
    if (!finer_end_ms) break;
    end_ms = *finer_end_ms;
  }
  bool is_found = false;
  if (tier == Tier::kFiveMinutes) {
    SampleReader samples(db(), subject, damaged_chunks_, {}, {row});
    for (Cursor tick = db().Query("SELECT id, unix_ms FROM _tick WHERE unix_ms > ? AND unix_ms <= ?"
                                  " ORDER BY 2 DESC, 1 DESC",
                                  end_ms - SpanMs(tier), std::min(end_ms, last_ms));
         !is_found && tick.Next();) {
      samples.Read(tick.Int(0), [&](size_t position, SampleRow& stored) {
        StoredRow newest{Tier::kRaw, tick.Int(0), tick.Int(1), stored.version, &stored.sample};
        is_found = true;
        visit(position, newest);
      });
    }
    NoteDamage();
  }
  if (is_found) return;
  DenominatorCache denominator_cache(db());
  ReadRollups(db(), subject, tier, BucketOf(tier, end_ms), {row, row}, denominator_cache,
              [&](int64_t /*row*/, Summary& summary) {
                StoredRow newest{tier,    0,       std::min(end_ms, last_ms), summary.version,
                                 nullptr, &summary};
                visit(0, newest);
              });
}

void FileReader::ReadSamples(Subject subject, int64_t tick, const std::vector<int64_t>& rows,
                             const std::function<void(SampleRow&)>& visit) {
  Connection& connection = db();
  const std::pair key(subject, rows.empty());
  auto reader = tick_readers_.find(key);
  if (reader == tick_readers_.end() || reader->second.series_ids() != rows) {
    tick_readers_.erase(key);
    reader =
        tick_readers_
            .try_emplace(key, connection, subject, damaged_chunks_, std::span<const Metric>(), rows)
            .first;
  }
  reader->second.Read(tick, [&](size_t /*position*/, SampleRow& row) { visit(row); });
  NoteDamage();
}

std::optional<RolledTotals> FileReader::ReadTotals(Subject subject, int64_t row) {
  return headroom::ReadTotals(db(), subject, row);
}

std::optional<StoredProcessList> FileReader::ReadProcessList(int64_t row, const Window& window,
                                                             Pick pick) {
  Cursor found = db().Query(
      fmt::format("SELECT * FROM (SELECT t.unix_ms, p.interval_ms, processes FROM _tick t CROSS "
                  "JOIN _process_list p"
                  " ON p.id = (t.id << ?4) + ?1 WHERE t.unix_ms > ?2 AND t.unix_ms <= ?3 ORDER BY "
                  "1 {0} LIMIT 1)"
                  " UNION ALL SELECT unix_ms, interval_ms, processes FROM _last_process_list"
                  " WHERE container = ?1 AND unix_ms > ?2 AND unix_ms <= ?3 ORDER BY 1 {0} LIMIT 1",
                  pick == Pick::kLast ? "DESC" : "ASC"),
      row, window.from_ms, window.to_ms, kSeriesIdBits);
  if (!found.Next()) return std::nullopt;
  std::optional<std::vector<ProcessGroup>> groups = DecodeProcessGroups(found.Bytes(2));
  if (!groups) throw StorageError(StorageError::Cause::kCorrupt, "a list of processes is damaged");
  return StoredProcessList{{found.Int(1), std::move(*groups)}, found.Int(0)};
}

void FileReader::VisitStrainedRuns(const Segment& segment, const StrainThresholds& thresholds,
                                   const std::function<void(std::string, bool)>& visit) {
  // A container at rest keeps its figures, so in a few seconds the last tick stands for all.
  constexpr std::string_view kUnlessResting =
      " AND (r.cpu_us IS NOT 0 OR r.memory_stall_us > 0 OR r.forks_refused > 0 OR slot = (SELECT "
      "id FROM _tick WHERE unix_ms <= ?2"
      " ORDER BY unix_ms DESC LIMIT 1))";
  // `slots` has a `slot` for each tick or bucket.
  const auto sift = [&](Tier tier, const std::string& slots, const std::string& by_memory,
                        const std::string& otherwise) {
    const std::string sql = fmt::format(
        "SELECT container_id, by_memory FROM (SELECT l.container, max({0}) AS by_memory FROM ({1}) "
        "CROSS JOIN {2} r"
        " ON r.id BETWEEN slot << {3} AND (slot << {3}) + {4}"
        "{6} CROSS JOIN _container_spell l ON l.container = r.id & {4} AND l.spell = r.spell"
        " WHERE {0} OR {5} GROUP BY 1) CROSS JOIN _container ON id = container",
        by_memory, slots, SeriesTable(Subject::kContainer, tier), kSeriesIdBits, kLastSeriesId,
        otherwise, segment.window.length_ms() <= 10 * kSecondMs ? kUnlessResting : "");
    for (Cursor run = db().Query(sql, segment.window.from_ms, segment.window.to_ms,
                                 thresholds.memory_used_ratio, thresholds.pids_used_ratio,
                                 thresholds.cpu_throttled_ratio, thresholds.memory_pressure_ratio);
         run.Next();) {
      visit(run.Text(0), run.Int(1) != 0);
    }
  };
  const auto sift_samples = [&](const std::string& slots) {
    sift(Tier::kRaw, slots, "memory_pages * 4096 >= ?3 * memory_limit_bytes",
         "pids >= ?4 * pids_limit OR (throttled_periods > 0 AND throttled_periods >= ?5 * periods)"
         " OR memory_stall_us >= ?6 * 1000 * r.interval_ms OR forks_refused > 0");
  };
  const bool is_raw = segment.tier == Tier::kRaw;
  sift_samples(
      is_raw ? "SELECT id AS slot FROM _tick WHERE unix_ms > ?1 AND unix_ms <= ?2"
             : "SELECT id AS slot FROM _tick WHERE id > (SELECT rolled_tick FROM _file_state) AND "
               "+unix_ms > ?1 AND +unix_ms <= ?2");
  if (is_raw) {
    // SQLite cannot see into chunks, and their rollups have the same highest values.
    constexpr int64_t kSpanMs = SpanMs(Tier::kFiveMinutes);
    if (HasPackedSamples(segment.window)) {
      VisitStrainedRuns(
          {Tier::kFiveMinutes,
           {FloorTo(segment.window.from_ms, kSpanMs), CeilTo(segment.window.to_ms, kSpanMs)}},
          thresholds, visit);
    }
    return;
  }
  if (is_imported_ && segment.tier == Tier::kFiveMinutes)
    sift_samples(std::string(kCoarseSlotsSql));
  using enum Metric;
  // A row knows only its last limits, so one in which they changed has to be looked at.
  sift(segment.tier,
       fmt::format("SELECT unix_ms / {0} AS slot FROM _bucket WHERE span_ms = {0} AND unix_ms > ?1 "
                   "AND unix_ms <= ?2",
                   SpanMs(segment.tier)),
       fmt::format("({} >= ?3 * memory_limit_bytes OR instr(irregular, 'mixed') > 0)",
                   RollupMaxSql(Info(kMemory))),
       fmt::format("{} >= ?4 * pids_limit OR {} >= ?5 OR {} >= ?6 OR {} > 0",
                   RollupMaxSql(Info(kPids)), RollupMaxSql(Info(kCpuThrottledRatio)),
                   RollupMaxSql(Info(kMemoryPressure)), RollupTotalSql(Info(kForksRefused))));
}

int64_t FileReader::CountSamples(Subject subject, const Window& window, int64_t at_most) {
  DamagedChunks of_any_series;
  SampleReader samples(db(), subject, of_any_series);
  int64_t count = 0;
  // Newest first, since rows are cheaper to count than chunks.
  for (Cursor tick = db().Query(
           "SELECT id FROM _tick WHERE unix_ms > ? AND unix_ms <= ? ORDER BY unix_ms DESC",
           window.from_ms, window.to_ms);
       count < at_most && tick.Next();) {
    count += samples.Count(tick.Int(0));
  }
  return std::min(count, at_most);
}

}  // namespace headroom
