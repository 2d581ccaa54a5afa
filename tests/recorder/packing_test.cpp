#include <fmt/core.h>
#include <gmock/gmock.h>

#include "schema/db/file_health.h"
#include "schema/db/packs.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"
#include "tests/support/reference_model.h"

namespace headroom {
namespace {

class SamplePacking : public testing::Test {
 protected:
  void Keep(const RetentionPolicy& policy) { builder.store().SetPolicy(policy); }
  void StartMany(int count) {
    for (int number = 0; number < count; ++number) builder.Start("c" + std::to_string(number));
  }
  void TickVaried(int ticks, int containers) {
    for (int tick = 0; tick < ticks; ++tick) {
      for (int number = 0; number < containers; ++number)
        VaryUse(builder["c" + std::to_string(number)], random);
      builder.Tick();
    }
  }
  // All samples of containers and nodes, by tick and series.
  using Samples =
      std::map<std::tuple<Subject, int64_t, int64_t>, std::tuple<int64_t, int64_t, Amounts>>;
  [[nodiscard]] Samples ReadAll() const {
    Connection db = OpenForReading(file);
    DamagedChunks damaged;
    Samples all;
    for (const Subject subject : kSubjects) {
      SampleReader reader(db, subject, damaged);
      for (Cursor tick = db.Query("SELECT id FROM _tick"); tick.Next();) {
        reader.Read(tick.Int(0), [&](size_t /*position*/, const SampleRow& row) {
          EXPECT_TRUE(all.try_emplace({subject, tick.Int(0), row.series_id}, row.version,
                                      row.sample.interval_ms, row.sample.amounts)
                          .second);
        });
      }
    }
    return all;
  }
  [[nodiscard]] std::string Sql(const std::string& sql) const { return Sqlite(file, sql); }
  void TearDown() override { EXPECT_THAT(ExamineFile(file).faults, testing::IsEmpty()); }

  TempDir folder;
  std::string file = folder / "packed.db";
  HistoryBuilder builder{file};
  std::mt19937_64 random{17};
};

TEST_F(SamplePacking, EveryMetricUnknownAndFractionIsThereOnceAfterEachStepAndRestart) {
  StartMany(10);
  TickVaried(400, 10);
  builder["c3"].limits.pids = 10;
  builder.Stop("c9");
  TickVaried(420, 9);
  builder.Close();
  const Samples before = ReadAll();
  int steps = 0;
  for (bool is_busy = true; is_busy; ++steps) {
    Store store(file);
    store.SetPolicy({.raw_ms = kMinuteMs});
    store.RollUpAll();
    is_busy = store.Maintain();
    ASSERT_TRUE(ReadAll() == before) << steps;
    // The views have a tick whole, or not at all.
    ASSERT_EQ(Sql("select min(n) from (select count(*) n from samples group by unix_ms)"), "9");
  }
  EXPECT_GT(steps, 6);
  EXPECT_LE(SqliteNumber(file, "select count(*) from samples"), 9 * 14);
  EXPECT_EQ(Sql("select max(last_tick - first_tick + 1) from _pack"), "720");
}

TEST_F(SamplePacking, RowsWaitForAFullPackAndPacksExpireWhole) {
  Keep({.raw_ms = 10 * kDayMs, .packed_ms = 14 * kDayMs});
  builder.Start("web");
  builder.TickFor(17 * kDayMs, kHourMs);
  EXPECT_THAT(SqliteNumber(file, "select count(*) from samples"),
              testing::AllOf(testing::Ge(240), testing::Le(264)));
  EXPECT_EQ(Sql("select distinct last_tick - first_tick + 1 from _pack"), "24");
  EXPECT_EQ(ReadAll().size(), 2 * 14 * 24);
  EXPECT_EQ(Sql("select 24 * count(*) + (select count(*) from samples) from _container_chunk"),
            "336");
  Keep({.raw_ms = 10 * kDayMs, .packed_ms = 0});
  builder.Tick(kHourMs);
  EXPECT_EQ(Sql("select count(*), (select count(*) from _pack) from _container_chunk"), "0|0");
  EXPECT_EQ(ReadAll().size(), 2 * 240);
}

TEST_F(SamplePacking, APackOfManyContainersExpiresInSeveralSteps) {
  Keep({.raw_ms = kMinuteMs, .packed_ms = 3 * kMinuteMs});
  StartMany(450);
  builder.TickFor(5 * kMinuteMs, 30 * kSecondMs);
  EXPECT_EQ(ReadAll().size(), 451 * 6);
  EXPECT_EQ(Sql("select count(*) = 450 * (select count(*) from _pack) from _container_chunk"), "1");
}

TEST(PackingPolicy, OnlyAnAgeThatIsGivenKeepsTheRollupsLonger) {
  EXPECT_EQ(RetentionPolicy{}.AgeMs(Tier::kRaw), 14 * kDayMs);
  const RetentionPolicy brief{.raw_ms = kHourMs, .five_minutes_ms = kDayMs, .hourly_ms = kDayMs};
  EXPECT_EQ(brief.AgeMs(Tier::kRaw), kDayMs);
  EXPECT_EQ(brief.AgeMs(Tier::kHour), kDayMs);
  EXPECT_EQ(RetentionPolicy{.packed_ms = 60 * kDayMs}.AgeMs(Tier::kFiveMinutes), 60 * kDayMs);
  EXPECT_FALSE(RetentionPolicy{.packed_ms = kDayMs}.packs());
}

TEST_F(SamplePacking, PackedSamplesYieldFirstToTheSizeBudget) {
  Keep({.raw_ms = 10 * kMinuteMs, .max_size_bytes = 3 * kMiB / 2});
  StartMany(5);
  int64_t largest_bytes = 0;
  for (int minute = 0; minute < 150; ++minute) {
    TickVaried(12, 5);
    largest_bytes = std::max(largest_bytes, SizesOf(file).file_bytes + SizesOf(file).wal_bytes);
  }
  EXPECT_LE(largest_bytes, 3 * kMiB / 2);
  EXPECT_GE(SqliteNumber(file, "select count(*) from samples"), 5 * 120);
  EXPECT_THAT(ReadAll().size(), testing::AllOf(testing::Gt(6 * 200), testing::Lt(6 * 1700)));
  EXPECT_EQ(Sql("select min(time) from samples_5m"), "2026-03-01 00:05:00");
}

TEST_F(SamplePacking, AClockThatJumpsLosesNoSampleAndPacksNoneEarly) {
  Keep({.raw_ms = kDayMs});
  builder.Start("web");
  builder.TickFor(2 * kDayMs, kHourMs);
  for (const int64_t step_ms : {365 * kDayMs, -365 * kDayMs, -20 * kDayMs, 20 * kDayMs}) {
    builder.clock.now.unix_ms += step_ms;
    builder.TickFor(kMinuteMs);
    EXPECT_GE(SqliteNumber(file, "select count(*) from samples where interval_s = 3600"), 24);
  }
  builder.TickFor(2 * kDayMs, kHourMs);
  EXPECT_EQ(ReadAll().size(), 2 * builder.written().size());
  EXPECT_EQ(Sql("select count(*) from samples where interval_s = 5"), "0");
}

}  // namespace
}  // namespace headroom
