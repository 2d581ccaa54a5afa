#include "schema/db/file_health.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "schema/db/coarse_samples.h"
#include "schema/db/file_state.h"
#include "schema/db/layout.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

std::optional<RecorderHealth> ReadRecorderHealth(Connection& db) {
  Cursor last = db.Query(
      "SELECT interval_ms, unix_ms, errors FROM _tick WHERE monotonic_ms IS NOT NULL ORDER BY id "
      "DESC");
  if (!last.Next()) return std::nullopt;
  Cursor day = db.Query(
      "SELECT count(*), avg(tick_duration_us), max(tick_duration_us), sum(skipped_ticks),"
      " sum(dropped_ticks), max(queue_depth) FROM _tick"
      " WHERE monotonic_ms IS NOT NULL AND unix_ms > ?1 - ?2 AND unix_ms <= ?1",
      last.Int(1), kDayMs);
  day.Next();
  return RecorderHealth{day.Int(0), last.Int(0), last.Int(1), last.Int(2), day.Real(1),
                        day.Int(2), day.Int(3),  day.Int(4),  day.Int(5)};
}

// Those of containers, that should hold all the samples that were rolled up into them.
int64_t CountDisagreeingBuckets(Connection& db, std::span<const PackedTick> packed) {
  constexpr int64_t kSpanMs = SpanMs(Tier::kFiveMinutes);
  std::map<int64_t, int64_t> packed_by_end;
  for (const PackedTick& tick : packed)
    packed_by_end[CeilTo(tick.unix_ms, kSpanMs)] += tick.container_samples;
  int64_t buckets = 0;
  for (Cursor bucket = db.Query(fmt::format(
           "SELECT unix_ms, (SELECT total(samples) FROM _container_rollup_5m"
           " WHERE id >= b.unix_ms / {2} << {0} AND id < (b.unix_ms / {2} + 1) << {0})"
           " + (SELECT count(*) FROM _container_sample"
           " WHERE id >= b.sample_slot << {0} AND id < (b.sample_slot + 1) << {0})"
           " - (SELECT count(*) FROM _tick t"
           " CROSS JOIN _container_sample s ON s.id >= t.id << {0} AND s.id < (t.id + 1) << {0}"
           " WHERE t.unix_ms > b.unix_ms - {2} AND t.unix_ms <= b.unix_ms AND +t.id <= {1})"
           " FROM _bucket b WHERE span_ms = {2} AND thinned_ms IS NULL AND sample_slot IS NOT 0",
           kSeriesIdBits, RolledTick(db), kSpanMs));
       bucket.Next();) {
    buckets += bucket.Int(1) != packed_by_end[bucket.Int(0)] ? 1 : 0;
  }
  return buckets;
}

void CheckAgreement(Connection& db, std::span<const PackedTick> packed,
                    std::vector<std::string>& faults) {
  const auto expect_none = [&](std::string_view fault, std::optional<int64_t> count) {
    if (count > 0) faults.push_back(fmt::format("{} ({})", fault, count.value_or(0)));
  };
  expect_none("samples lack their tick or their container's limits",
              db.Int("SELECT count(*) FROM _container_sample s WHERE (s.id > 0 AND NOT EXISTS"
                     " (SELECT 1 FROM _tick WHERE id = s.id >> ?)) OR NOT EXISTS (SELECT 1 FROM"
                     " _container_spell WHERE container = s.id & ? AND spell = s.spell)",
                     kSeriesIdBits, kLastSeriesId));
  expect_none("limits lack their container",
              db.Int("SELECT count(*) FROM _container_spell"
                     " WHERE container NOT IN (SELECT id FROM _container)"));
  expect_none("five-minute rollups do not hold the samples that were rolled up",
              CountDisagreeingBuckets(db, packed));
}

}  // namespace

TierContents ContentsOf(Connection& db, Tier tier, int64_t up_to_ms) {
  const std::string slots =
      tier == Tier::kRaw
          ? fmt::format("SELECT id AS slot, unix_ms FROM _tick t WHERE NOT {}", kIsPackedSql)
          : fmt::format("SELECT unix_ms / span_ms AS slot, unix_ms FROM _bucket WHERE span_ms = {}",
                        SpanMs(tier));
  const auto rows_in = [&](Subject subject) {
    return fmt::format(
        "(SELECT count(*) FROM {0} WHERE id >= slot << {1} AND id < (slot + 1) << {1})",
        SeriesTable(subject, tier), kSeriesIdBits);
  };
  Cursor row = db.Query(
      fmt::format("SELECT sum({} + {}), min(unix_ms), max(unix_ms) FROM ({}) WHERE unix_ms <= ?",
                  rows_in(Subject::kContainer), rows_in(Subject::kNode), slots),
      up_to_ms);
  row.Next();
  TierContents contents{tier, row.Int(0), row.MaybeInt(1), row.MaybeInt(2)};
  if (tier != Tier::kFiveMinutes) return contents;
  contents.rows += db.Int(fmt::format("SELECT count(*) FROM ({0}) CROSS JOIN _container_sample"
                                      " ON id >= slot << {1} AND id < (slot + 1) << {1}",
                                      kCoarseSlotsSql, kSeriesIdBits),
                          kAllTime.from_ms, up_to_ms)
                       .value_or(0);
  return contents;
}

std::vector<PackedTick> CountPackedSamples(Connection& db, DamagedChunks& damaged) {
  SampleReader containers(db, Subject::kContainer, damaged);
  SampleReader nodes(db, Subject::kNode, damaged);
  std::vector<PackedTick> ticks;
  for (Cursor tick = db.Query("SELECT id, unix_ms FROM _pack CROSS JOIN _tick"
                              " ON id BETWEEN first_tick AND packed_tick ORDER BY first_tick, id");
       tick.Next();) {
    const int64_t id = tick.Int(0);
    const int64_t container_samples = containers.Count(id);
    ticks.push_back({id, tick.Int(1), container_samples, container_samples + nodes.Count(id)});
  }
  return ticks;
}

TierContents ContentsOf(std::span<const PackedTick> ticks, int64_t up_to_ms) {
  TierContents contents;
  for (const PackedTick& tick : ticks) {
    if (tick.unix_ms > up_to_ms) continue;
    contents.rows += tick.samples;
    contents.oldest_ms = std::min(contents.oldest_ms.value_or(tick.unix_ms), tick.unix_ms);
    contents.newest_ms = std::max(contents.newest_ms.value_or(tick.unix_ms), tick.unix_ms);
  }
  return contents;
}

FileHealth ExamineFile(const std::filesystem::path& file) {
  FileHealth health{.file = file, .sizes = SizesOf(file)};
  try {
    Connection db = OpenForReading(file);
    db.Run("BEGIN");
    health.format = db.Int("PRAGMA user_version").value_or(0);
    for (Cursor lines = db.Query("PRAGMA integrity_check(3)"); lines.Next();) {
      if (lines.Bytes(0) != "ok") health.faults.push_back(ReplaceAll(lines.Text(0), "\n", " "));
    }
    if (!health.faults.empty()) return health;
    DamagedChunks damaged;
    const std::vector<PackedTick> packed = CountPackedSamples(db, damaged);
    if (!damaged.empty()) {
      health.faults.push_back(DescribeDamage(db, damaged) + "; their rollups remain");
      return health;
    }
    CheckAgreement(db, packed, health.faults);
    health.packed = ContentsOf(packed);
    health.policy = ReadPolicy(db);
    health.containers = db.Int("SELECT count(*) FROM _container").value_or(0);
    for (const Tier tier : {Tier::kRaw, Tier::kFiveMinutes, Tier::kHour, Tier::kDay}) {
      health.tiers.push_back(ContentsOf(db, tier));
    }
    health.recorder = ReadRecorderHealth(db);
  } catch (const Error& failure) {
    health.faults.emplace_back(failure.what());
  }
  return health;
}

}  // namespace headroom
