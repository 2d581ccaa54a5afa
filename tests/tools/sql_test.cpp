#include <fmt/core.h>

#include "tests/support/older_format.h"
#include "tests/support/reference_model.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;

// fleet/ has the recordings of two nodes, mostly packed. rows/ has the same as rows.
class SqlQueries : public ImportFixture {
 protected:
  SqlQueries() {
    std::filesystem::create_directory(dir_ / "rows");
    std::filesystem::create_directory(dir_ / "fleet");
    std::mt19937_64 random(3);
    for (const std::string node : {"a", "b"}) {
      {
        HistoryBuilder builder(dir_ / ("rows/" + node + ".db"), node);
        for (const std::string& name : {std::string("web"), "db-" + node, std::string("42")})
          builder.Start(name, {{"team", node}}).identity.container_id = name + node;
        for (int tick = 0; tick < 100; ++tick) {
          VaryUse(builder["web"], random);
          builder.Tick(kMinuteMs);
        }
      }
      const std::string packed = dir_ / ("fleet/" + node + ".db");
      std::filesystem::copy_file(dir_ / ("rows/" + node + ".db"), packed);
      Store store(packed);
      store.SetPolicy({.raw_ms = 10 * kMinuteMs});
      store.Prune();
    }
  }

  Finished Ask(const std::string& db, const std::string& sql, const std::string& format = "csv") {
    return RunProcess(Headroom({"sql", sql, "--db", dir_ / db, "--format", format}));
  }
  Json Rows(const std::string& db, const std::string& sql) {
    return HeadroomJson({"sql", sql, "--db", dir_ / db})["rows"];
  }
};

constexpr auto kSqlFilters = std::to_array<std::string_view>(
    {"1", "name = 'web'", "name IN ('web', 'db-a')", "name = 42", "name = 'WEB' COLLATE NOCASE",
     "name LIKE 'db%'", "name = NULL", "name = 'web' AND time > '2026-03-01 01:20:00'",
     "unix_ms BETWEEN 1772324000000 AND 1772325000000.5", "unix_ms > '1772328000000'",
     "time < '2026-03-01 00:10:00' OR name = 'web' OR node = 'b'", "labels ->> 'team' = 'a'"});

TEST_F(SqlQueries, AllSamplesHasTheRowsThatSamplesHadUnderEveryFilter) {
  ASSERT_EQ(Sql("fleet/a.db", "SELECT count(*) FROM samples"), "30");
  for (const std::string_view filter : kSqlFilters) {
    const std::string rest = fmt::format("samples WHERE {} ORDER BY unix_ms, name", filter);
    EXPECT_EQ(Ask("fleet/a.db", "SELECT * FROM all_" + rest).out,
              Ask("rows/a.db", "SELECT * FROM " + rest).out)
        << filter;
  }
  EXPECT_EQ(Rows("fleet/a.db", "SELECT name FROM all_samples").size(), 300);
}

TEST_F(SqlQueries, AFolderAnswersAsTheMergeOfItsFilesDoes) {
  Import("merged.db", {"--from=headroom", dir_ / "rows"});
  std::vector<std::string> queries{
      "SELECT c.name, c.node, count(*) FROM all_samples s JOIN containers c USING (container_id)"
      " GROUP BY 1, 2",
      "SELECT node, count(*) FROM nodes JOIN node_samples_1h USING (node) GROUP BY 1",
      "SELECT count(*) FROM all_samples a JOIN all_samples b USING (unix_ms) WHERE a.name = 'web'"};
  for (const std::string_view filter : kSqlFilters) {
    queries.push_back(fmt::format(
        "SELECT name, cpu_cores, labels FROM all_samples WHERE {} ORDER BY unix_ms, container_id",
        filter));
  }
  for (const std::string& sql : queries)
    EXPECT_EQ(Rows("fleet", sql), Rows("merged.db", sql)) << sql;
}

TEST_F(SqlQueries, ACopyCountsOnceAndAnUnreadableFileIsNamed) {
  std::filesystem::copy_file(dir_ / "rows/a.db", dir_ / "fleet/copy.db");
  dir_.Write("fleet/broken.db", "not a database, though long enough to be taken for one");
  const Finished finished =
      Ask("fleet", "SELECT count(*) n, (SELECT count(*) FROM containers) runs FROM all_samples",
          "json");
  const Json answer = Json::parse(finished.out);
  EXPECT_EQ(answer["rows"].dump(), R"([{"n":600,"runs":6}])");
  EXPECT_EQ(answer["files_left_out"].size(), 1);
  EXPECT_THAT(finished.err, testing::AllOf(HasSubstr("merged"), HasSubstr("broken.db")));
}

TEST_F(SqlQueries, TheWeightedPercentileIsThatOfStatus) {
  const Json status =
      HeadroomJson({"status", "web", "--db", dir_ / "fleet/a.db", "--window=2h"})["containers"][0];
  for (const int percent : {50, 95, 99}) {
    const std::string sql = fmt::format(
        "SELECT weighted_percentile(memory_bytes, interval_s, {}) p FROM all_samples WHERE name = "
        "'web'",
        percent);
    EXPECT_EQ(Rows("fleet/a.db", sql)[0]["p"],
              status["usage"]["memory_bytes"][fmt::format("p{}", percent)]);
  }
  EXPECT_EQ(
      Ask("fleet/a.db",
          "WITH t(v, w) AS (VALUES (3, 0.1), (1, 0.7), (2, 0.2), (NULL, 5), (0, 0), (9, NULL))"
          " SELECT weighted_percentile(v, w, 0) a, weighted_percentile(v, w, 70) b,"
          " weighted_percentile(v, w, 90) c, weighted_percentile(v, w, 90.1) d,"
          " weighted_percentile(NULL, w, 50) e FROM t")
          .out,
      "a,b,c,d,e\n1,1,2,3,\n");
}

TEST_F(SqlQueries, EachFormatKeepsTextAsTextAndEveryColumn) {
  const std::string sql =
      "SELECT '=1+1' AS a, char(27) || '[2J' AS a, NULL AS n, x'00ff' AS b, 9007199254740993 AS i,"
      " round(0.25, 2)";
  EXPECT_EQ(Ask("fleet/a.db", sql).out,
            "a,a:2,n,b,i,\"round(0.25, 2)\"\n'=1+1,\\x1b[2J,,00FF,9007199254740993,0.25\n");
  EXPECT_EQ(
      Rows("fleet/a.db", sql).dump(),
      R"x([{"a":"=1+1","a:2":"\u001b[2J","n":null,"b":"00FF","i":9007199254740993,"round(0.25, 2)":0.25}])x");
  EXPECT_THAT(Ask("fleet/a.db", sql, "table").out, testing::ContainsRegex("x1b.2J +[?] +00FF"));
  EXPECT_EQ(Ask("fleet/a.db", "-- a saved query\nSELECT 1 WHERE 0; -- none", "table").out,
            "No rows.\n");
  EXPECT_EQ(Ask("fleet/a.db", "SELECT 1e999 AS big").out, "big\nInf\n");
}

TEST_F(SqlQueries, WhatWritesOrIsWrongIsRefusedWithItsCause) {
  const std::string before = ReadFile(dir_ / "fleet/a.db");
  const std::string other = dir_ / "other.db";
  for (const auto& [sql, cause] : std::vector<std::pair<std::string, std::string>>{
           {"CREATE TABLE t (a)", "only reads"},
           {"PRAGMA journal_mode = DELETE", "only reads"},
           {"VACUUM INTO '" + other + "'", "only reads"},
           {"ATTACH '" + other + "' AS other", "only reads"},
           {"SELECT 1; SELECT 2", "more than one statement"},
           {" -- nothing", "empty"},
           {"SELECT * FROM sample", "the views are all_samples, container_status"},
           {"SELECT cpu FROM samples", "no such column: cpu"},
           {"SELECT weighted_percentile(1, 1, 101)", "from 0 to 100"},
           {"SELECT weighted_percentile(name, 1, 50) FROM samples", "takes numbers"}}) {
    for (const char* db : {"fleet/a.db", "fleet"}) {
      const Finished finished = Ask(db, sql);
      EXPECT_NE(finished.status, 0) << sql;
      EXPECT_EQ(finished.out, "") << sql;
      EXPECT_THAT(finished.err, HasSubstr(cause)) << sql;
    }
  }
  EXPECT_FALSE(std::filesystem::exists(other));
  EXPECT_EQ(ReadFile(dir_ / "fleet/a.db"), before);
}

TEST_F(SqlQueries, TheExtensionGivesAStockSqliteTheSameRows) {
#ifdef HEADROOM_SANITIZED
  GTEST_SKIP() << "a stock sqlite3 cannot load instrumented code";
#endif
  const auto ask = [](const std::string& file, const std::string& sql) {
    return RunProcess(
        {"sqlite3", "-readonly", file, std::string(".load ") + HEADROOM_EXTENSION, sql});
  };
  const std::string rest = "samples ORDER BY unix_ms, name";
  EXPECT_EQ(ask(dir_ / "fleet/a.db", "SELECT * FROM all_" + rest).out,
            Sql("rows/a.db", "SELECT * FROM " + rest) + "\n");
  CopyKeptFile(1, dir_ / "old.db");
  EXPECT_EQ(ask(dir_ / "old.db",
                "SELECT count(*), weighted_percentile(cpu_cores, interval_s, 95) FROM all_samples")
                .out,
            "4|2.0\n");
  EXPECT_THAT(ask(":memory:", "SELECT 1").err, HasSubstr("open a headroom database first"));
}

}  // namespace
}  // namespace headroom
