#include "recorder/store/roller.h"

#include <algorithm>
#include <cstdlib>

#include "schema/db/file_state.h"
#include "schema/db/sample_row.h"
#include "schema/db/totals_row.h"

namespace headroom {
namespace {

constexpr int64_t kSamplesPerStep = 6000;
constexpr int64_t kRollupRowsPerStep = 1200;
// A dead container's last sample may yet be given an OOM kill that its runtime reports late.
constexpr int64_t kSettleMs = 15 * kSecondMs;

}  // namespace

Roller::Roller(Connection& db) : db_(db), read_tick_(RolledTick(db)) {}

std::optional<Roller::RawTick> Roller::NextDueTick(int64_t newest_ms, int64_t urgent_ms) {
  Cursor row =
      db_.Query("SELECT id, unix_ms, node, covered_ms FROM _tick WHERE id > ? ORDER BY id LIMIT 1",
                read_tick_);
  if (!row.Next()) return std::nullopt;
  const RawTick tick{row.Int(0), row.Int(1), row.Int(2), row.Int(3)};
  constexpr int64_t kSpanMs = SpanMs(Tier::kFiveMinutes);
  const int64_t end_ms = CeilTo(tick.unix_ms, kSpanMs);
  const bool clock_has_left =
      newest_ms >= end_ms + kSettleMs || newest_ms < end_ms - kSpanMs - kSettleMs;
  return clock_has_left || tick.unix_ms <= urgent_ms ? std::optional(tick) : std::nullopt;
}

bool Roller::Step(int64_t urgent_ms) {
  const int64_t newest_ms = NewestMs(db_).value_or(0);
  DenominatorCache denominator_cache(db_);
  std::vector<Run> closed;
  int64_t samples = 0;
  int64_t rollup_rows = 0;
  while (true) {
    const std::optional<RawTick> tick = NextDueTick(newest_ms, urgent_ms);
    const int64_t bucket = tick ? BucketOf(Tier::kFiveMinutes, tick->unix_ms) : 0;
    if (open_ && (!tick || bucket != open_->delta.bucket)) {
      rollup_rows += open_->delta.rows();
      closed.push_back(std::move(*open_));
      open_.reset();
    }
    if (!tick || samples >= kSamplesPerStep || rollup_rows >= kRollupRowsPerStep) break;
    if (!open_) open_ = Run{.delta = {.bucket = bucket}};
    samples += 1 + Read(*tick, *open_, denominator_cache);
  }
  if (closed.empty()) return samples > 0;
  Commit(std::move(closed));
  return true;
}

int64_t Roller::Read(const RawTick& tick, Run& run, DenominatorCache& denominator_cache) {
  int64_t samples = 0;
  for (const Subject subject : kSubjects) {
    ReadSamples(db_, subject, tick.id, AllSeries(), [&](SampleRow& row) {
      Derive(row.sample, denominator_cache.Of(subject, row.series_id, row.version));
      auto& [summary, seen] = run.delta.series[static_cast<size_t>(subject)][row.series_id];
      seen = summary.samples == 0
                 ? Window{tick.unix_ms, tick.unix_ms}
                 : Window{std::min(seen.from_ms, tick.unix_ms), std::max(seen.to_ms, tick.unix_ms)};
      summary.Add(row.sample, row.version);
      summary.AddToHistograms(row.sample);
      ++samples;
    });
  }
  const Window span{tick.unix_ms - tick.covered_ms, tick.unix_ms};
  if (!run.coverage.empty() && run.coverage.back().first == tick.node &&
      std::abs(span.from_ms - run.coverage.back().second.to_ms) <= kCoverageToleranceMs) {
    run.coverage.back().second.to_ms = span.to_ms;
  } else {
    run.coverage.emplace_back(tick.node, span);
  }
  read_tick_ = run.last_tick = tick.id;
  return samples;
}

void Roller::Commit(std::vector<Run> runs) {
  Transaction transaction(db_);
  RollupWriter writer(db_);
  for (Run& run : runs) {
    for (const auto& [node, gain] : run.delta.series[static_cast<size_t>(Subject::kNode)]) {
      AddToTotals(db_, Subject::kNode, node, gain.summary, gain.seen);
    }
    writer.Absorb(std::move(run.delta));
    for (const auto& [node, span] : run.coverage) AddCoverage(db_, node, span);
  }
  writer.Finish();
  db_.Run("UPDATE _file_state SET rolled_tick = ?", runs.back().last_tick);
  transaction.Commit();
}

}  // namespace headroom
