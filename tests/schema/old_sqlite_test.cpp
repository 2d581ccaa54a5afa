// The SQLite releases that servers have, which are older than the program needs for itself.

#include <gmock/gmock.h>

#include "schema/db/open.h"
#include "schema/db/views.h"
#include "tests/support/history_builder.h"
#include "tests/support/older_format.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

class OldSqlite : public testing::Test {
 protected:
  void SetUp() override {
    if (releases.empty()) GTEST_SKIP() << "$HEADROOM_TEST_OLD_SQLITE is not set";
  }

  static std::string VersionOf(const std::string& release) {
    return Sqlite(":memory:", "select sqlite_version()", release + "/bin/sqlite3");
  }
  void ExpectSameRows(const std::string& view) const {
    const std::string sql = "select * from " + view + " order by 1, 2, 3, 4, 5, 6";
    for (const std::string& release : releases)
      EXPECT_EQ(Sqlite(file, sql, release + "/bin/sqlite3"), Sqlite(file, sql)) << view << release;
  }

  std::vector<std::string> releases = OldSqliteFolders();
  TempDir folder;
  std::string file = folder / "history.db";
};

TEST_F(OldSqlite, EveryViewGivesTheSameRows) {
  HistoryBuilder builder(file);
  builder.Start("web", {{"namespace", "shop"}}).limits.memory_bytes = Limit::Own(300 * kMiB);
  builder.Start("db").processes = {{"postgres", 7, 3, 90 * kMiB, 0.5}};
  builder.reservations = {{"12-ab", "shop/waiting", "shop/waiting", {}, kMiB, 0.5}};
  builder.TickFor(62 * kMinuteMs, kMinuteMs);
  // A resize and a new metric within a bucket are kept in JSON.
  builder["web"].limits.memory_bytes = Limit::Own(400 * kMiB);
  builder["web"].values[Metric::kNetRx] = 2;
  builder["db"].ending = {137, true, 1};
  builder.TickFor(70 * kMinuteMs, kMinuteMs);
  for (const std::string& view : ViewNames()) {
    EXPECT_GT(SqliteNumber(file, "select count(*) from " + view), 0) << view;
    ExpectSameRows(view);
  }
}

TEST_F(OldSqlite, AFormat1FileOpensAfterItsMigration) {
  CopyKeptFile(1, file);
  OpenForWriting(file);
  EXPECT_EQ(SqliteNumber(file, "select count(*) from samples_1h"), 95);
  for (const std::string& view : ViewNames()) ExpectSameRows(view);
  for (const std::string& release : releases)
    EXPECT_EQ(Sqlite(file, "pragma integrity_check", release + "/bin/sqlite3"), "ok");
}

TEST_F(OldSqlite, LoadsTheExtension) {
#ifdef HEADROOM_SANITIZED
  GTEST_SKIP() << "a stock sqlite3 cannot load instrumented code";
#endif
  CopyKeptFile(2, file);
  for (const std::string& release : releases) {
    const Finished finished = RunProcess(
        {release + "/bin/sqlite3", "-readonly", file, std::string(".load ") + HEADROOM_EXTENSION,
         "select count(*), weighted_percentile(cpu_cores, interval_s, 95) from all_samples"});
    EXPECT_EQ(finished.out, "24|2.0\n") << finished.err;
  }
}

TEST_F(OldSqlite, StopsTheProgramWithBothVersionsNamed) {
  for (const std::string& release : releases) {
    const TempDir only_sqlite;
    std::filesystem::create_symlink(release + "/lib/libsqlite3.so.0",
                                    only_sqlite / "libsqlite3.so.0");
    for (const char* command : {"record", "check", "status"}) {
      const Finished finished =
          RunProcess({"env", "LD_LIBRARY_PATH=" + (only_sqlite / ""), "timeout", "20",
                      HEADROOM_BINARY, command, "--db", file});
      EXPECT_EQ(finished.status, 1);
      EXPECT_THAT(finished.err, testing::HasSubstr("needs SQLite 3.40.0 or later, and has loaded " +
                                                   VersionOf(release)));
      EXPECT_FALSE(std::filesystem::exists(file));
    }
  }
}

TEST_F(OldSqlite, StopsTheBuildWithBothVersionsNamed) {
  const Finished finished = RunProcess({"cmake", "-S", HEADROOM_SOURCE_DIR, "-B", folder / "build",
                                        "-DCMAKE_PREFIX_PATH=" + releases.front()});
  EXPECT_NE(finished.status, 0);
  EXPECT_THAT(finished.err, testing::AllOf(testing::HasSubstr(VersionOf(releases.front())),
                                           testing::HasSubstr("3.40.0")));
}

}  // namespace
}  // namespace headroom
