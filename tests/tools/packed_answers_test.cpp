#include <fmt/core.h>

#include "queries/history.h"
#include "schema/model/text.h"
#include "tests/support/query_helpers.h"
#include "tests/support/reference_model.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// rows.db and packed.db hold the same three hours. In the latter all but ten minutes are packed.
class PackedAnswers : public ImportFixture {
 protected:
  PackedAnswers() {
    {
      HistoryBuilder builder(dir_ / "rows.db");
      std::mt19937_64 random(5);
      builder.Start("web");
      builder.Start("leaky").limits.memory_bytes = Limit::Own(512 * kMiB);
      for (int tick = 1; tick <= 720; ++tick) {
        VaryUse(builder["web"], random);
        if (tick <= 200) builder["leaky"].values[Metric::kMemory] = (111.0 + (2 * tick)) * kMiB;
        if (tick == 300) builder["web"].limits.cpu_cores = Limit::Own(3);
        tick == 200 ? builder.TickWithOomKill("leaky", true) : builder.Tick(15 * kSecondMs);
      }
      builder.store().RollUpAll();
    }
    std::filesystem::copy_file(dir_ / "rows.db", dir_ / "packed.db");
    Prune("packed.db", "10m");
  }

  void Prune(const std::string& db, const std::string& raw) {
    ASSERT_EQ(RunProcess(Headroom({"prune", "--db", dir_ / db, "--retain-raw", raw})).status, 0);
  }
  Finished Ask(const std::string& db, Words words) {
    words.insert(words.end(), {"--db", dir_ / db});
    return RunProcess(Headroom(words));
  }
};

TEST_F(PackedAnswers, EveryCommandAnswersAsItDidFromRows) {
  ASSERT_EQ(Sql("packed.db", "SELECT count(*) FROM samples"), "40");
  const std::string at = "--at=2026-03-01T01:13:07Z";
  for (Words words : std::vector<Words>{{"status", at, "--window=31m"},
                                        {"status", "--window=1d"},
                                        {"node", at},
                                        {"history", "web", "--window=3h"},
                                        {"history", "leaky", at, "--metric=memory_used_ratio"},
                                        {"why", "leaky"},
                                        {"alerts", "--window=3h"},
                                        {"allocations", at, "--window=17m"},
                                        {"report", at, "--window=50m"},
                                        {"export"}}) {
    words.emplace_back("--format=json");
    const Finished from_rows = Ask("rows.db", words);
    ASSERT_EQ(from_rows.status, 0) << from_rows.err;
    EXPECT_EQ(ReplaceAll(Ask("packed.db", words).out, "packed.db", "rows.db"), from_rows.out)
        << words.front();
  }
  EXPECT_THAT(Ask("packed.db", {"alerts", "--window=3h"}).out, HasSubstr("memory_limit_soon"));
}

TEST_F(PackedAnswers, AHistoryThatPackedSamplesMakeTooLongComesInFiveMinuteSteps) {
  Fleet fleet = FleetOf({dir_ / "packed.db"});
  HistoryRequest request{.metrics = {Metric::kCpu}, .most_points = 100};
  const History history = QueryFinestHistory(fleet, {kTestEpochMs, kTestEpochMs + (3 * kHourMs)},
                                             {.names = {"web"}}, request);
  EXPECT_EQ(history.plan.resolution_ms, 5 * kMinuteMs);
  EXPECT_EQ(history.runs.at(0).points.size(), 36);
  EXPECT_THAT(fleet.notes, testing::ElementsAre(HasSubstr("five minutes")));
}

TEST_F(PackedAnswers, AMergeHasEverySampleAsARowAndIsPackedByPrune) {
  {
    HistoryBuilder other(dir_ / "other.db", "node2");
    other.Start("db");
    other.TickFor(3 * kHourMs, kMinuteMs);
  }
  Import("merged.db", {"--from=headroom", dir_ / "packed.db", dir_ / "other.db"});
  const std::string all = "SELECT * FROM samples WHERE node = 'node1' ORDER BY unix_ms, name";
  EXPECT_EQ(Sql("merged.db", all), Sql("rows.db", all));
  const std::string exported = Ask("merged.db", {"export"}).out;
  Prune("merged.db", "10m");
  EXPECT_EQ(Sql("merged.db", "SELECT count(*) FROM samples"), "50");
  EXPECT_EQ(Ask("merged.db", {"export"}).out, exported);
  ExpectSound("merged.db");
}

TEST_F(PackedAnswers, ADamagedChunkCostsOnlyItsSamplesAndIsNamed) {
  Store(dir_ / "packed.db")
      .db()
      .Run(
          "UPDATE _container_chunk SET data = substr(data, 1, 99) WHERE id = (1 << 30) +"
          " (SELECT id FROM _container WHERE name = 'web')");
  const auto named =
      AllOf(HasSubstr("container web from 2026-03-01T00:00:15Z"), HasSubstr("damaged"));
  const Finished checked = Ask("packed.db", {"check"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.err, named);
  const Words of_leaky{"export", "leaky"};
  EXPECT_EQ(Ask("packed.db", of_leaky).out, Ask("rows.db", of_leaky).out);
  EXPECT_THAT(Ask("packed.db", of_leaky).err, testing::Not(HasSubstr("damaged")));
  const auto lost =
      static_cast<int>(SqliteNumber(dir_ / "packed.db", "SELECT min(last_tick) FROM _pack"));
  const Finished exported = Ask("packed.db", {"export", "web"});
  EXPECT_EQ(std::ranges::count(exported.out, '\n'), 1 + 720 - lost);
  EXPECT_THAT(exported.err, named);
  const Finished counted =
      Ask("packed.db", {"sql", "SELECT count(*) n FROM all_samples", "--format=csv"});
  EXPECT_EQ(counted.out,
            fmt::format("n\n{}\n",
                        SqliteNumber(dir_ / "rows.db", "SELECT count(*) FROM samples") - lost));
  EXPECT_THAT(counted.err, named);
  EXPECT_THAT(Import("merged.db", {"--from=headroom", dir_ / "packed.db"}), named);
  ExpectSound("merged.db");
  const Words of_web{"history",   "web",          "--since=2026-03-01T00:00Z",
                     "--step=1h", "--format=csv", "--metric=pids"};
  EXPECT_EQ(Ask("merged.db", of_web).out, Ask("rows.db", of_web).out);
}

TEST(PackedAlerts, AnOldEpisodeIsFoundInALongWindowAndToTheSampleInAShortOne) {
  const TempDir folder;
  HistoryBuilder builder(folder / "a.db");
  builder.Start("web");
  builder.TickFor(kHourMs + (2 * kMinuteMs), kMinuteMs);
  builder["web"].values[Metric::kMemoryPressure] = 0.9;
  builder.TickFor(kHourMs, kMinuteMs);
  builder["web"].values[Metric::kMemoryPressure] = 0;
  builder.TickFor(kHourMs, kMinuteMs);
  builder.TickFor(3 * kDayMs, kHourMs);
  const auto alerts = [&](const std::string& until) {
    return HeadroomJson({"alerts", "--db", folder / "a.db", "--since=2026-03-01T00:00Z", "--until",
                         until})["alerts"];
  };
  const Json from_rollups = alerts("2026-03-04T03:00Z");
  const Json from_samples = alerts("2026-03-01T03:00Z");
  ASSERT_EQ(from_rollups.size(), 1);
  ASSERT_EQ(from_samples.size(), 1);
  EXPECT_EQ(from_rollups[0]["kind"], "memory_pressure");
  const auto minute_of = [](const Json& alert) {
    return std::stoi(alert["from"].get<std::string>().substr(14, 2));
  };
  EXPECT_EQ(minute_of(from_rollups[0]) % 5, 0);
  EXPECT_NE(minute_of(from_samples[0]) % 5, 0);
}

class PackedImports : public ImportFixture {
 protected:
  // Rows `first` to `last` of a container, each `step_s` after the one before.
  std::string Rows(const std::string& name, int first, int last, int step_s, int late_s = 0) {
    std::string text =
        "time,name,interval_s,cpu_cores,memory_bytes,memory_limit_bytes,cpu_periods,"
        "cpu_throttled_periods,oom_kills,net_rx_bytes_per_s\n";
    for (int row = first; row <= last; ++row) {
      text += fmt::format("{},{},{},{},{},{},10,{},0,{}\n", 1772323200 + (row * step_s) + late_s,
                          name, step_s, (row % 7) / 3.0, 1000003 * (1 + (row % 5)),
                          row < 100 ? "8Mi" : "16Mi", row % 4, row % 3 == 0 ? "" : "12.7");
    }
    return Saved(text);
  }
  void Prune(const std::string& db, Words words) {
    words.insert(words.begin(), {"prune", "--db", dir_ / db});
    ASSERT_EQ(RunProcess(Headroom(words)).status, 0);
  }
  Json Query(const std::string& db, const std::string& sql) {
    return HeadroomJson({"sql", "--db", dir_ / db, sql})["rows"];
  }
  Json FiveMinutes(const std::string& db) {
    return Query(db, "SELECT * FROM samples_5m ORDER BY unix_ms, name");
  }
  static void ExpectSameRows(const Json& actual, const Json& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t row = 0; row < actual.size(); ++row) {
      if (actual[row] != expected[row]) ExpectSameAnswer(actual[row], expected[row]);
    }
  }
  // A merge gives each bucket of its destination ordinary rollup rows.
  Json FiveMinutesAsStoredRows(const std::string& db) {
    Import("stored-" + db, {"--from=headroom", dir_ / db});
    EXPECT_EQ(Sql("stored-" + db, "SELECT count(sample_slot) FROM _bucket"), "0");
    return FiveMinutes("stored-" + db);
  }
};

TEST_F(PackedImports, ARepeatAddsNothingAndOlderRowsStillFindTheirPlace) {
  const std::string later = Rows("web", 200, 400, 60);
  const std::string earlier = Rows("web", 1, 199, 60);
  Import("a.db", {later});
  Prune("a.db", {"--retain-raw=30m"});
  EXPECT_THAT(Import("a.db", {later}), HasSubstr("201"));
  EXPECT_EQ(Sql("a.db", "SELECT count(*) FROM samples"), "30");
  Import("a.db", {earlier});
  Import("whole.db", {earlier, later});
  const std::string all = "SELECT * FROM all_samples ORDER BY unix_ms";
  EXPECT_EQ(Query("a.db", all), Query("whole.db", all));
  ExpectSameAnswer(StatusOf("a.db"), StatusOf("whole.db"));
  ExpectSound("a.db");
}

TEST_F(PackedImports, AnImportOverADamagedChunkIsRefusedAndNamesIt) {
  const std::string rows = Rows("web", 200, 400, 60);
  Import("a.db", {rows});
  Prune("a.db", {"--retain-raw=30m"});
  Store(dir_ / "a.db").db().Run("UPDATE _container_chunk SET data = x'00'");
  for (const std::string& input : {rows, Rows("web", 1, 9, 60)}) {
    const Finished finished = TryImport("a.db", {input});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr("damaged"));
  }
  Import("a.db", {Rows("web", 401, 410, 60)});
}

TEST_F(PackedImports, RowsFiveMinutesApartAreStoredOnceAndTheViewsAndAnswersAreTheSame) {
  Import("a.db", {Rows("web", 1, 300, 300)});
  Import("a.db", {Rows("db", 1, 150, 600, 77)});
  EXPECT_EQ(Sql("a.db", "SELECT count(*) FROM _container_rollup_5m"), "0");
  const Json buckets = FiveMinutes("a.db");
  ASSERT_EQ(buckets.size(), 450);
  ExpectSameRows(buckets, FiveMinutesAsStoredRows("a.db"));
  const auto history = [&](const std::string& db) {
    return HeadroomJson({"history", "web", "db", "--db", dir_ / db, "--window=1d", "--step=55m",
                         "--metric=cpu_throttled_ratio,memory_used_ratio,cpu_cores"});
  };
  ExpectSameAnswer(history("a.db"), history("stored-a.db"));
  for (const Words& policy :
       {Words{"--retain-raw=6h"}, Words{"--retain-raw=1h", "--retain-packed=0"},
        Words{"--retain-raw=1h", "--retain-5m=3h"}}) {
    Prune("a.db", policy);
    Prune("stored-a.db", policy);
    EXPECT_EQ(Sql("a.db", "SELECT count(*) FROM _container_rollup_5m"), "0");
    ExpectSameRows(FiveMinutes("a.db"), FiveMinutes("stored-a.db"));
    EXPECT_EQ(Query("a.db", "SELECT count(*) FROM samples"),
              Query("stored-a.db", "SELECT count(*) FROM samples"));
    ExpectSameAnswer(history("a.db"), history("stored-a.db"));
    ExpectSameAnswer(StatusOf("a.db"), StatusOf("stored-a.db"));
    ExpectSound("a.db");
  }
  EXPECT_LT(SqliteNumber(dir_ / "a.db", "SELECT count(*) FROM _container_sample"), 80);
}

TEST_F(PackedImports, FinerRowsJoinTheBucketsOfCoarseOnesBeforeAndAfterAPrune) {
  const Words inputs{Rows("coarse", 1, 60, 300), Rows("fine", 1, 102, 60),
                     Rows("fine", 103, 151, 60), Rows("late", 1, 60, 300, 5)};
  Import("whole.db", inputs);
  for (const bool prunes : {false, true}) {
    const std::string db = prunes ? "pruned.db" : "a.db";
    for (const std::string& input : inputs) {
      Import(db, {input});
      if (prunes) Prune(db, {"--retain-raw=1h"});
      ExpectSound(db);
    }
    const std::string sums =
        "SELECT unix_ms, name, samples, covered_s, cpu_cores_mean, cpu_cores_max, memory_bytes_max,"
        " cpu_periods FROM samples_5m ORDER BY 1, 2";
    ExpectSameRows(Query(db, sums), Query("whole.db", sums));
  }
}

}  // namespace
}  // namespace headroom
