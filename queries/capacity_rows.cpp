#include "queries/capacity_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schema/db/rollup_row.h"
#include "schema/db/sample_row.h"

namespace headroom {
namespace {

using UseRowVisitor = std::function<void(const UseRow&)>;

UseRow UseRowOfSample(int64_t unix_ms, const SampleRow& row) {
  const Sample& sample = row.sample;
  UseRow use_row{.member = row.member,
                 .spell = row.spell,
                 .span = {unix_ms - sample.interval_ms, unix_ms},
                 .covered_ms = static_cast<double>(sample.interval_ms),
                 .periods = sample.amounts.Get(Metric::kCpuPeriods).value_or(0),
                 .throttled_periods = sample.amounts.Get(Metric::kCpuThrottledPeriods).value_or(0),
                 .oom_kills = sample.amounts.Get(Metric::kOomKills).value_or(0)};
  for (const Resource resource : kResources) {
    if (const std::optional<double> amount = sample.Value(UseMetric(resource))) {
      use_row.use[resource] = {use_row.covered_ms, *amount, *amount};
    }
  }
  return use_row;
}

UseRow UseRowOfBucket(int64_t member, Tier tier, int64_t end_ms, const Summary& summary) {
  using enum Metric;
  UseRow use_row{.member = member,
                 .spell = summary.spell,
                 .span = {end_ms - SpanMs(tier), end_ms},
                 .covered_ms = static_cast<double>(summary.covered_ms),
                 .bucket_interval_ms = static_cast<double>(summary.covered_ms) /
                                       static_cast<double>(std::max<int64_t>(1, summary.samples)),
                 .mixed_memory_ratio = summary.Max(kMemoryUsedRatio),
                 .periods = summary.part(kCpuPeriods).sum,
                 .throttled_periods = summary.part(kCpuThrottledPeriods).sum,
                 .oom_kills = summary.part(kOomKills).sum};
  for (const Resource resource : kResources) {
    const Part& part = summary.part(UseMetric(resource));
    use_row.use[resource] = {static_cast<double>(part.covered_ms),
                             summary.Mean(UseMetric(resource)).value_or(0), part.max};
  }
  return use_row;
}

void UseRowsOfTicks(Connection& db, Cursor ticks, const UseRowVisitor& visit) {
  while (ticks.Next()) {
    const int64_t unix_ms = ticks.Int(1);
    ReadSamples(db, Subject::kContainer, ticks.Int(0), AllMembers(),
                [&](const SampleRow& row) { visit(UseRowOfSample(unix_ms, row)); });
  }
}

void UseRowsOfBuckets(Connection& db, const Piece& piece, const UseRowVisitor& visit) {
  using enum Metric;
  std::vector<Metric> metrics{kMemory, kCpu, kMemoryUsedRatio};
  // The kills are near the end of a row, and reaching them costs as much as all the rest.
  for (const Metric count : {kCpuPeriods, kCpuThrottledPeriods, kOomKills}) {
    if (db.Int(fmt::format("SELECT 1 FROM _container_total WHERE {} > 0 LIMIT 1",
                           Info(count).column))) {
      metrics.push_back(count);
    }
  }
  ReadRollupParts(db, Subject::kContainer, piece.tier, piece.window, AllMembers(), metrics,
                  [&](int64_t member, int64_t end_ms, const Summary& summary) {
                    visit(UseRowOfBucket(member, piece.tier, end_ms, summary));
                  });
}

}  // namespace

Window RowPlacer::Place(const UseRow& row) {
  constexpr double kManySamples = 10;
  const auto [start_ms, end_ms] = row.span;
  if (row.bucket_interval_ms * kManySamples <= static_cast<double>(row.span.length_ms())) {
    const int64_t from_ms = std::max(start_ms, placed_to_ms_.value_or(start_ms));
    // Raw samples may follow a bucket that is not full yet.
    placed_to_ms_ = row.bucket_interval_ms > 0 ? from_ms : end_ms;
    return {from_ms, end_ms};
  }
  // A bucket has the samples that end in it, and long ones reach well into the time before. They
  // go on from the run's start or its row before, unless that is too long ago.
  const int64_t covered_ms = std::llround(row.covered_ms);
  const int64_t latest_ms = life_.to_ms > start_ms ? std::min(end_ms, life_.to_ms) : end_ms;
  int64_t from_ms = placed_to_ms_.value_or(std::min(life_.from_ms, latest_ms - covered_ms));
  if (from_ms <= start_ms - std::llround(row.bucket_interval_ms)) {
    from_ms = std::max(from_ms, std::min(start_ms, latest_ms - covered_ms));
  }
  const int64_t to_ms = std::min(from_ms + covered_ms, latest_ms);
  placed_to_ms_ = to_ms;
  return {from_ms, to_ms};
}

void ScanUseRows(const Portion& portion, const UseRowVisitor& visit) {
  portion.ScanRepeating(
      {.on_sample = [&](int64_t /*tick*/, int64_t unix_ms,
                        const SampleRow& row) { visit(UseRowOfSample(unix_ms, row)); },
       .on_bucket =
           [&](int64_t member, Tier tier, int64_t end_ms, const Summary& summary) {
             visit(UseRowOfBucket(member, tier, end_ms, summary));
           }});
  const UseRowVisitor visit_other = [&](const UseRow& row) {
    if (!portion.Repeats(row.member)) visit(row);
  };
  Recording& recording = portion.recording();
  Connection& db = recording.db;
  for (const Piece& piece : portion.plan().pieces) {
    const auto [from_ms, to_ms] = piece.window;
    if (piece.tier == Tier::kRaw) {
      UseRowsOfTicks(
          db,
          db.Query("SELECT id, unix_ms FROM _tick WHERE unix_ms > ? AND unix_ms <= ? ORDER BY 2",
                   from_ms, to_ms),
          visit_other);
      continue;
    }
    UseRowsOfBuckets(db, piece, visit_other);
    UseRowsOfTicks(
        db,
        db.Query("SELECT id, unix_ms FROM _tick WHERE id > ? AND +unix_ms > ? AND +unix_ms <= ?",
                 recording.rolled_tick, from_ms, to_ms),
        visit_other);
  }
}

}  // namespace headroom
