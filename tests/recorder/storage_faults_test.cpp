#include <gmock/gmock.h>
#include <sqlite3.h>

#include "schema/db/file_health.h"
#include "schema/db/file_state.h"
#include "tests/support/faulty_vfs.h"
#include "tests/support/history_builder.h"
#include "tests/support/older_format.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::IsEmpty;

// Each test moves the first failing write through the whole of some work, as SQLite's own tests do.
class StorageFaults : public testing::TestWithParam<int> {
 protected:
  // Runs the work with the fault at one point, and again once healed if it failed. Returns whether
  // the work got as far as the fault.
  static bool Survive(int64_t point, const std::function<void()>& work) {
    FaultyVfs::FailAfter(point, GetParam());
    try {
      work();
    } catch (const StorageError& failure) {
      EXPECT_NE(failure.cause(), StorageError::Cause::kCorrupt);
      FaultyVfs::Heal();
      work();
      return true;
    }
    return FaultyVfs::Heal();
  }

  FaultyVfs vfs;
  TempDir folder;
  std::string file = folder / "faults.db";
};

TEST_P(StorageFaults, TickIsWholeOrAbsentWhereverItFails) {
  HistoryBuilder builder(file);
  int64_t point = 0;
  for (bool reached = true; reached; ++point) {
    builder.Start("restarting");
    builder.Start("c" + std::to_string(point));
    const Batch batch = builder.NextBatch();
    reached = Survive(point, [&] { builder.store().Write(batch); });
  }
  EXPECT_GT(point, 10);
  EXPECT_THAT(ExamineFile(file).faults, IsEmpty());
  EXPECT_EQ(SqliteNumber(file, "select count(*) from samples"), builder.written().size());
  EXPECT_EQ(SqliteNumber(file, "select count(*) from events where kind = 'start'"), 2 * point);
  EXPECT_EQ(SqliteNumber(file, "select count(*) from events where kind = 'exit'"), point - 1);
}

TEST_P(StorageFaults, RollupAndExpiryCountNothingTwiceWhereverTheyFail) {
  HistoryBuilder builder(file);
  builder.store().SetPolicy({.raw_ms = 10 * kMinuteMs, .five_minutes_ms = kHourMs});
  builder.Start("web");
  builder.TickFor(2 * kHourMs, 5 * kMinuteMs);
  int64_t point = 0;
  for (bool reached = true; reached; ++point) {
    builder.store().Write(builder.NextBatch(5 * kMinuteMs));
    reached = Survive(point, [&] {
      while (builder.store().Maintain()) {
      }
    });
  }
  builder.store().RollUpAll();
  EXPECT_GT(point, 20);
  EXPECT_THAT(ExamineFile(file).faults, IsEmpty());
  const double seconds = 300 * static_cast<double>(builder.written().size());
  EXPECT_EQ(SqliteNumber(file, "select sum(cpu_core_seconds) from samples_1h"), seconds / 2);
  EXPECT_EQ(SqliteNumber(file, "select cpu_core_seconds from containers"), seconds / 2);
  EXPECT_EQ(SqliteNumber(file, "select sum(weight_s) from histograms"), seconds * 2);
}

TEST_P(StorageFaults, PackingLosesNoSampleAndRepeatsNoneWhereverItFails) {
  const std::string original = folder / "original.db";
  {
    HistoryBuilder builder(original);
    for (int number = 0; number < 12; ++number) builder.Start("c" + std::to_string(number));
    builder.TickFor(25 * kMinuteMs);
    builder.store().RollUpAll();
  }
  int64_t point = 0;
  for (bool reached = true; reached; point += 1 + (point / 12)) {
    const TempDir fresh;
    std::filesystem::copy_file(original, fresh / "a.db");
    Store store(fresh / "a.db");
    store.SetPolicy({.raw_ms = kMinuteMs});
    reached = Survive(point, [&] {
      while (store.Maintain()) {
      }
    });
    const FileHealth health = ExamineFile(fresh / "a.db");
    ASSERT_THAT(health.faults, IsEmpty()) << point;
    EXPECT_EQ(health.packed.rows, 13 * 288) << point;
    EXPECT_EQ(health.tiers.at(0).rows, 13 * 12) << point;
  }
  EXPECT_GT(point, 40);
}

TEST_P(StorageFaults, Format1StaysWholeWhereverItsMigrationFails) {
  int64_t point = 0;
  for (bool reached = true; reached; point += 1 + (point / 5)) {
    const TempDir fresh;
    const std::string kept = fresh / "kept.db";
    CopyKeptFile(1, kept);
    reached = Survive(point, [&] {
      EXPECT_EQ(SqliteNumber(kept, "select sum(cpu_core_seconds) from containers"), 424800)
          << point;
      OpenForWriting(kept);
    });
    EXPECT_THAT(ExamineFile(kept).faults, IsEmpty()) << point;
    EXPECT_EQ(Sqlite(kept, "select user_version, count(*) from pragma_user_version, samples_1h"),
              std::to_string(CurrentFormat()) + "|95");
  }
  EXPECT_GT(point, 20);
}

TEST_P(StorageFaults, MigrationIsRetriedWhereverItFails) {
  int64_t point = 0;
  for (bool reached = true; reached; ++point) {
    const TempDir fresh;
    reached = Survive(point, [&] { OpenForWriting(fresh / "new.db"); });
    Connection db = OpenForReading(fresh / "new.db");
    EXPECT_EQ(db.Int("PRAGMA user_version"), CurrentFormat()) << point;
    EXPECT_EQ(db.Int("PRAGMA auto_vacuum"), 2) << point;
    EXPECT_EQ(db.Int("SELECT count(*) FROM samples"), 0) << point;
  }
  EXPECT_GT(point, 20);
}

TEST_P(StorageFaults, ReplacingTheViewsLosesNoData) {
  {
    HistoryBuilder builder(file);
    builder.Start("web");
    builder.TickFor(kMinuteMs);
  }
  int64_t point = 0;
  for (bool reached = true; reached; point += 3) {
    OpenForWriting(file).Run("UPDATE _file_state SET views_hash = 'older'");
    reached = Survive(point, [&] { OpenForWriting(file); });
    EXPECT_EQ(OpenForReading(file).Int("SELECT count(*) FROM samples"), 12);
  }
  EXPECT_GT(point, 10);
}

INSTANTIATE_TEST_SUITE_P(FullAndBroken, StorageFaults,
                         testing::Values(SQLITE_FULL, SQLITE_IOERR_WRITE));

}  // namespace
}  // namespace headroom
