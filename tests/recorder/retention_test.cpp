#include <gmock/gmock.h>

#include "schema/db/file_health.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"

namespace headroom {
namespace {

class RetentionRules : public testing::Test {
 protected:
  void Keep(const RetentionPolicy& policy) { builder.store().SetPolicy(policy); }
  void StartMany(int count) {
    for (int number = 0; number < count; ++number) builder.Start("c" + std::to_string(number));
  }
  [[nodiscard]] int64_t TotalBytes() const {
    return SizesOf(file).file_bytes + SizesOf(file).wal_bytes;
  }
  [[nodiscard]] std::string Sql(const std::string& sql) const { return Sqlite(file, sql); }
  void TearDown() override { EXPECT_THAT(ExamineFile(file).faults, testing::IsEmpty()); }

  TempDir folder;
  std::string file = folder / "retained.db";
  HistoryBuilder builder{file};
};

TEST_F(RetentionRules, EachTierExpiresAtItsOwnAge) {
  Keep({.raw_ms = 6 * kHourMs, .five_minutes_ms = kDayMs, .hourly_ms = 3 * kDayMs, .packed_ms = 0});
  builder.Start("web");
  builder.TickFor(5 * kDayMs, 30 * kMinuteMs);
  EXPECT_EQ(Sql("select (select min(time) from samples), (select min(time) from samples_5m),"
                " (select min(time) from samples_1h), (select min(time) from node_samples_1h)"),
            "2026-03-05 18:30:00|2026-03-05 00:30:00|2026-03-03 01:00:00|2026-03-03 01:00:00");
  EXPECT_EQ(Sql("select span_s, min(time) from histograms group by 1"),
            "3600|2026-03-05 01:00:00\n86400|2026-03-04 00:00:00");
  EXPECT_EQ(Sql("select cpu_core_seconds from containers"), "216000.0");
}

TEST_F(RetentionRules, AClockThatIsDaysBehindForAWhilePurgesNothing) {
  Keep({.packed_ms = 0});
  builder.Start("web");
  for (const int64_t step_ms : {int64_t{0}, -3 * kDayMs, 3 * kDayMs}) {
    builder.clock.now.unix_ms += step_ms;
    builder.TickFor(10 * kMinuteMs, kMinuteMs);
  }
  EXPECT_EQ(Sql("select count(*) from samples"), "30");
  builder.TickFor(3 * kDayMs, kHourMs);
  EXPECT_EQ(Sql("select count(*) from samples"), "48");
}

TEST_F(RetentionRules, NothingExpiresBeforeItIsRolledUp) {
  Keep({.raw_ms = 2 * kSecondMs});
  builder.Start("web");
  builder.TickFor(kMinuteMs, kSecondMs);
  EXPECT_LE(SqliteNumber(file, "select count(*) from samples"), 3);
  EXPECT_EQ(StatusOver(file, kHourMs).containers.at(0).usage.summary.Total(Metric::kCpu), 30);
}

TEST_F(RetentionRules, RawKeptForeverKeepsItsRollupsToo) {
  Keep({.raw_ms = kForever, .five_minutes_ms = kHourMs, .hourly_ms = kHourMs});
  builder.Start("web");
  builder.TickFor(3 * kDayMs, 6 * kHourMs);
  EXPECT_EQ(Sql("select count(*), (select count(*) from samples_5m) from samples"), "12|11");
}

TEST_F(RetentionRules, ContainersLimitsAndEventsGoWithTheirLastData) {
  Keep({.raw_ms = kHourMs, .five_minutes_ms = kHourMs, .hourly_ms = kDayMs});
  builder.Start("short");
  builder.Start("long");
  builder.Tick(kHourMs);
  builder.Stop("short");
  builder["long"].limits.pids = 10;
  builder.TickFor(kDayMs, kHourMs);
  EXPECT_EQ(Sql("select count(*), (select count(*) from limits), (select count(*) from events) "
                "from containers"),
            "2|3|4");
  builder.TickFor(2 * kDayMs, kHourMs);
  EXPECT_EQ(Sql("select name, (select count(*) from limits), (select count(*) from events) from "
                "containers"),
            "long|1|0");
}

TEST_F(RetentionRules, SizeBudgetTakesTheOldestOfTheFinestTierFirst) {
  Keep({.raw_ms = kForever, .max_size_bytes = 2 * kMiB});
  StartMany(30);
  int64_t largest_bytes = 0;
  for (int tick = 0; tick < 2400; ++tick) {
    builder.Tick();
    largest_bytes = std::max(largest_bytes, TotalBytes());
  }
  EXPECT_LE(largest_bytes, 2 * kMiB);
  EXPECT_GT(TotalBytes(), 1.6 * kMiB);
  EXPECT_EQ(Sql("select min(time) > '2026-03-01 01:00:00', (select min(time) from samples_5m) from "
                "samples"),
            "1|2026-03-01 00:05:00");
  EXPECT_EQ(StatusOver(file, kDayMs).containers.at(0).usage.summary.samples, 2400);
}

TEST_F(RetentionRules, TightBudgetGoesOnToCoarserTiersAndKeepsTheNewestSamples) {
  Keep({.max_size_bytes = kMiB});
  StartMany(20);
  builder.TickFor(20 * kDayMs, kHourMs);
  EXPECT_LE(TotalBytes(), kMiB);
  EXPECT_EQ(Sql("select count(distinct time) < 480 from samples_1h"), "1");
  EXPECT_EQ(StatusOver(file, 30 * kDayMs).containers.at(0).usage.summary.samples, 480);
  EXPECT_EQ(StatusOver(file, kMinuteMs).plan.window.length_ms(), kMinuteMs);
}

TEST_F(RetentionRules, ShorterPolicyFreesSpaceInSmallStepsWithASmallWal) {
  StartMany(200);
  builder.TickFor(kHourMs);
  const int64_t before_bytes = SizesOf(file).file_bytes;
  Keep({.raw_ms = kMinuteMs, .max_size_bytes = 16 * kMiB, .packed_ms = 0});
  int steps = 0;
  int64_t largest_wal_bytes = 0;
  builder.store().db().Run("PRAGMA wal_checkpoint(TRUNCATE)");
  for (; builder.store().Maintain(); ++steps)
    largest_wal_bytes = std::max(largest_wal_bytes, SizesOf(file).wal_bytes);
  builder.Close();
  EXPECT_GT(steps, 15);
  EXPECT_LT(largest_wal_bytes, 2 * kMiB);
  EXPECT_LT(SizesOf(file).file_bytes, before_bytes / 3);
}

TEST_F(RetentionRules, ReaderThatNeverLetsGoPausesWritesAtTheBudget) {
  Keep({.max_size_bytes = 4 * kMiB});
  StartMany(10);
  builder.Tick();
  Batch batch;
  {
    const Fleet reader = FleetOf({file});
    const auto write_on = [&] {
      for (int tick = 0; tick < 1000; ++tick) builder.store().Write(batch = builder.NextBatch());
    };
    EXPECT_THAT(write_on,
                testing::ThrowsMessage<StorageError>(testing::HasSubstr("a reader has held")));
    EXPECT_LE(TotalBytes(), 4 * kMiB);
  }
  builder.store().Write(batch);
  EXPECT_LT(TotalBytes(), kMiB);
  EXPECT_EQ(SqliteNumber(file, "select count(*) from samples"), builder.written().size());
}

class WrongClock : public RetentionRules {
 protected:
  WrongClock() {
    Keep({.raw_ms = kDayMs,
          .five_minutes_ms = 2 * kDayMs,
          .hourly_ms = 10 * kDayMs,
          .packed_ms = 0});
    builder.Start("web");
    builder.TickFor(7 * kDayMs, kHourMs);
  }
  [[nodiscard]] std::string History() const {
    return Sql(
        "select (select count(*) from samples where time between '2026' and '2026-03-08 00:00:00'),"
        " (select count(*) from samples_1h where time between '2026' and '2026-03-07 23:00:00')");
  }
};

TEST_F(WrongClock, YearAheadForAWhilePurgesNothing) {
  builder.clock.now.unix_ms += 365 * kDayMs;
  builder.TickFor(kMinuteMs);
  EXPECT_EQ(History(), "24|167");
  builder.clock.now.unix_ms -= 365 * kDayMs;
  builder.TickFor(kMinuteMs);
  EXPECT_EQ(History(), "24|167");
  // Afterwards data ages as it should.
  builder.TickFor(kDayMs, kHourMs);
  EXPECT_EQ(History(), "0|167");
}

TEST_F(WrongClock, YearAheadAtStartUpPurgesNothing) {
  builder.Close();
  HistoryBuilder restarted(file);
  restarted.clock.now = {builder.clock.now.unix_ms + 365 * kDayMs, 0, 0};
  restarted.TickFor(kMinuteMs);
  EXPECT_EQ(History(), "24|167");
  // If the year really passed, old data goes once the recorder has run for as long as it is kept.
  restarted.TickFor(kDayMs, kHourMs);
  EXPECT_EQ(History(), "0|167");
}

TEST_F(WrongClock, BootIn1970PurgesNothing) {
  const int64_t true_ms = std::exchange(builder.clock.now.unix_ms, 0);
  builder.TickFor(kMinuteMs);
  builder.clock.now.unix_ms = true_ms + kMinuteMs;
  builder.TickFor(kMinuteMs);
  EXPECT_EQ(History(), "24|167");
  EXPECT_EQ(StatusOver(file, 30 * kSecondMs).containers.at(0).usage.summary.samples, 6);
}

}  // namespace
}  // namespace headroom
