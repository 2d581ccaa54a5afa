#include <fmt/core.h>
#include <gmock/gmock.h>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> TextsOf(Cursor rows, int column = 0) {
  std::vector<std::string> texts;
  while (rows.Next()) texts.push_back(rows.Text(column));
  return texts;
}

class Views : public testing::Test {
 protected:
  Views() {
    builder.Start("web").limits.memory_bytes = Limit::Own(300 * kMiB);
    builder.Start("db").processes = {{"postgres", 7, 3, 90 * kMiB, 0.5}};
    builder.reservations = {{"12-ab", "shop/waiting", "shop/waiting", {}, kMiB, 0.5}};
    builder.TickFor(3 * kHourMs, 5 * kMinuteMs);
  }
  Connection& db() { return builder.store().db(); }
  std::vector<std::string> PublicViews() {
    return TextsOf(
        db().Query("SELECT name FROM sqlite_schema WHERE type = 'view' AND name NOT GLOB '_*'"));
  }
  std::vector<std::string> ColumnsOf(const std::string& view) {
    return TextsOf(db().Query("SELECT name FROM pragma_table_info(?)", view));
  }

  TempDir folder;
  std::string file = folder / "views.db";
  HistoryBuilder builder{file};
};

TEST_F(Views, EveryColumnIsDocumentedInTheFileAndInTheManual) {
  const std::string manual = ReadFile(HEADROOM_SOURCE_DIR "/docs/sql.md");
  ASSERT_EQ(PublicViews().size(), 15);
  for (const std::string& view : PublicViews()) {
    EXPECT_THAT(manual, HasSubstr("`" + view + "`"));
    const std::string definition = ReplaceAll(
        db().Text("SELECT sql FROM sqlite_schema WHERE name = ?", view), ",  --", "  --");
    for (std::string column : ColumnsOf(view)) {
      EXPECT_THAT(definition, HasSubstr(" AS " + column + "  -- ")) << view;
      for (const char* statistic : {"_mean", "_max", "_last"}) {
        if (column.ends_with(statistic)) column.erase(column.rfind('_'));
      }
      EXPECT_NE(manual.find("`" + column + "`"), std::string::npos) << view << "." << column;
    }
  }
}

TEST_F(Views, AllRunInAStockShellAndThoseAboutContainersNameThem) {
  for (const std::string& view : PublicViews()) {
    EXPECT_NE(Sqlite(file, "select * from " + view + " limit 1"), "") << view;
    if (view.starts_with("node") || view == "recorder_health" || view == "reservations") continue;
    EXPECT_THAT(ColumnsOf(view), testing::IsSupersetOf({"container_id", "parent_id", "name",
                                                        "workload", "node", "labels"}))
        << view;
  }
}

TEST_F(Views, FilterOnEitherTimeUsesAnIndexWithOrWithoutStatistics) {
  for (int run = 0; run < 100; ++run) {
    builder.Start("job");
    builder.Tick(30 * kMinuteMs);
  }
  for (const bool analyzed : {false, true}) {
    if (analyzed) db().RunScript("ANALYZE");
    for (const char* view :
         {"samples", "samples_5m", "samples_1h", "node_samples", "node_samples_5m",
          "node_samples_1h", "histograms", "events", "processes", "recorder_health"}) {
      for (const auto& [filter, use] : {std::pair("time > datetime('now', '-1 hour')", "time>?"),
                                        std::pair("unix_ms > 1772323200000", "unix_ms>?")}) {
        const std::vector<std::string> plan =
            TextsOf(db().Query(fmt::format(
                        "EXPLAIN QUERY PLAN SELECT node, count(*) FROM {} WHERE {} GROUP BY 1",
                        view, filter)),
                    3);
        SCOPED_TRACE(fmt::format("{} {}: {}", view, filter, Join(plan, "; ")));
        EXPECT_THAT(plan, Contains(HasSubstr(use)));
        EXPECT_THAT(plan, Not(Contains(testing::MatchesRegex("SCAN [tbsr]( .*)?"))));
      }
    }
  }
}

TEST_F(Views, TheObviousQuotientIsReal) {
  EXPECT_EQ(Sqlite(file,
                   "select round(memory_bytes / memory_limit_bytes, 2) from samples where name = "
                   "'web' limit 1"),
            "0.33");
  EXPECT_EQ(Sqlite(file,
                   "select round(memory_bytes_max / memory_limit_bytes, 2) from samples_1h where "
                   "name = 'web' limit 1"),
            "0.33");
  EXPECT_EQ(
      Sqlite(file, "select sum(allocated_memory_bytes * duration_s) / 3600 / 1048576 from limits"),
      "900.0");
}

TEST_F(Views, UsersOwnViewSurvivesTheReplacementOfOurs) {
  db().RunScript(
      "CREATE VIEW mine AS SELECT count(*) AS runs FROM containers; UPDATE _file_state SET "
      "views_hash = ''");
  builder.Close();
  OpenForWriting(file);
  EXPECT_EQ(Sqlite(file, "select runs from mine"), "2");
}

}  // namespace
}  // namespace headroom
