#include "tests/support/history_builder.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

class ImportMerge : public ImportFixture {
 protected:
  static void Vary(HistoryBuilder& history, int ticks, int64_t interval_ms) {
    for (int tick = 0; tick < ticks; ++tick) {
      history["web"].values[Metric::kCpu] = 0.25 * (tick % 11);
      history["web"].limits.memory_bytes = Limit::Own(tick < ticks / 2 ? kGiB : 2 * kGiB);
      history.Tick(interval_ms);
    }
  }
  std::string Merge(const std::string& db, const std::string& source) {
    return Import(db, {dir_ / source, "--from", "headroom"});
  }
  std::string Runs(const std::string& db) {
    return Sql(
        db,
        "SELECT name, started, ended, exit_code, cpu_core_seconds FROM containers ORDER BY 1;"
        "SELECT name, valid_from, valid_to, memory_limit_bytes FROM limits ORDER BY 1, 2;"
        "SELECT name, time, kind, detail FROM events ORDER BY 1, 2, 3");
  }
};

TEST_F(ImportMerge, PrunedFilesAnswerAsTheirFolderDoes) {
  std::filesystem::create_directory(dir_ / "fleet");
  for (const std::string node : {"one", "two"}) {
    HistoryBuilder history(dir_ / ("fleet/" + node + ".db"), node);
    if (node == "one") history.store().SetPolicy({2 * kHourMs, 6 * kHourMs, kDayMs, kGiB});
    history.Start("web").values[Metric::kMemory] = static_cast<double>(node == "one" ? kMiB : kGiB);
    Vary(history, 200, 17 * kMinuteMs);
  }
  Merge("all.db", "fleet");
  for (const char* window : {"1h", "5h", "20h", "50h", "9d"}) {
    SCOPED_TRACE(window);
    ExpectSameAnswer(StatusOf("all.db", window), StatusOf("fleet", window));
    ExpectSameAnswer(HeadroomJson({"node", "--db", dir_ / "all.db", "--window", window}),
                     HeadroomJson({"node", "--db", dir_ / "fleet", "--window", window}));
  }
  ExpectSound("all.db");
  const std::string before = Runs("all.db");
  EXPECT_THAT(Merge("all.db", "fleet"), testing::HasSubstr("imported 0 rows;"));
  EXPECT_EQ(Runs("all.db"), before);
}

TEST_F(ImportMerge, ALaterStateOfTheSameFileAddsOnlyWhatIsNew) {
  HistoryBuilder history(dir_ / "live.db");
  history.Start("web");
  history.Start("job").values[Metric::kCpu] = 3;
  Vary(history, 71, kMinuteMs);
  Merge("all.db", "live.db");
  history["job"].ending = Ending{.exit_code = 3};
  Vary(history, 80, kMinuteMs);
  Merge("all.db", "live.db");
  history.store().RollUpAll();
  ExpectSameAnswer(StatusOf("all.db"), StatusOf("live.db"));
  EXPECT_EQ(Runs("all.db"), Runs("live.db"));
  for (const char* sql : {"SELECT name, time, cpu_core_seconds FROM samples_1h ORDER BY 1, 2",
                          "SELECT sum(weight_s) FROM histograms"}) {
    EXPECT_EQ(Sql("all.db", sql), Sql("live.db", sql));
  }
  ExpectSound("all.db");
}

TEST_F(ImportMerge, OneRunInTwoFilesAddsUpInEitherOrder) {
  HistoryBuilder early(dir_ / "early.db");
  early.Start("web");
  early.TickFor(7 * kMinuteMs, kMinuteMs);
  HistoryBuilder late(dir_ / "late.db");
  late.clock = early.clock;
  late.Start("web").values[Metric::kCpu] = 2;
  late.TickFor(7 * kMinuteMs, kMinuteMs);
  for (const Words& order : {Words{"early.db", "late.db"}, Words{"late.db", "early.db"}}) {
    const std::string db = "from-" + order.front();
    for (const std::string& source : order) Merge(db, source);
    EXPECT_EQ(Sql(db,
                  "SELECT cpu_core_seconds FROM containers; SELECT sum(duration_s) FROM limits;"
                  "SELECT sum(cpu_core_seconds) FROM samples_5m"),
              "1050.0\n840.0\n1050.0");
    EXPECT_EQ(StatusOf(db).at("containers").at(0).at("usage").at("cpu_cores").at("last"), 2);
    ExpectSound(db);
  }
}

TEST_F(ImportMerge, AFileThatIsNoDatabaseStopsItAll) {
  HistoryBuilder(dir_ / "good.db").Tick();
  const Finished finished =
      TryImport("all.db", {dir_ / "good.db", Saved("a,b\n"), "--from", "headroom"});
  EXPECT_THAT(finished.err, testing::HasSubstr("is not a headroom database"));
  EXPECT_FALSE(std::filesystem::exists(dir_ / "all.db"));
}

}  // namespace
}  // namespace headroom
