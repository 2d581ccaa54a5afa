// tests/data/formats has a small database of each format, which every later version must open
// whole.

#include <gtest/gtest.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>

#include "schema/db/file_health.h"
#include "schema/db/open.h"
#include "schema/db/views.h"
#include "tests/support/history_builder.h"
#include "tests/support/older_format.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

// The recipe of the kept files: three days in all tiers, with a resize, a gap and an OOM kill.
void WriteKeptHistory(const std::string& file) {
  HistoryBuilder builder(file);
  builder.store().SetPolicy(
      {.raw_ms = 105 * kMinuteMs, .five_minutes_ms = kDayMs, .packed_ms = 705 * kMinuteMs});
  builder.Start("web", {{"namespace", "shop"}}).limits.memory_bytes = Limit::Own(200 * kMiB);
  builder.Start("job").limits.requests = {.memory_bytes = kGiB, .vcores = 2};
  builder.TickFor(kDayMs, 30 * kMinuteMs);
  builder["web"].limits.memory_bytes = Limit::Own(400 * kMiB);
  builder["web"].values[Metric::kCpu] = 2;
  builder["job"].ending = {137, true, 1};
  builder.TickFor(kDayMs, 30 * kMinuteMs);
  builder.clock.Advance(kHourMs);
  builder.TickFor(23 * kHourMs, 30 * kMinuteMs);
}

void ExpectKeptHistory(const std::string& file) {
  EXPECT_TRUE(ExamineFile(file).faults.empty());
  EXPECT_EQ(Sqlite(file,
                   "select name, labels, state, exit_code, oom_kills, cpu_core_seconds from "
                   "containers order by 1"),
            "job|{}|exited|137|1|43200.0\nweb|{\"namespace\":\"shop\"}|running|||381600.0");
  EXPECT_EQ(Sqlite(file,
                   "select name, memory_limit_bytes, allocated_vcores, duration_s from limits "
                   "order by 1, 2"),
            "job||2.0|86400.0\nweb|209715200||86400.0\nweb|419430400||172800.0");
  EXPECT_EQ(
      Sqlite(file,
             "select (select count(*) from samples), (select count(*) from samples_5m), (select "
             "count(*) from samples_1h),"
             " (select count(*) from node_samples_1h), (select sum(weight_s) from histograms),"
             " (select group_concat(kind) from events)"),
      "4|45|95|71|680400.0|start,start,resize,exit,gap");
  const Json web = HeadroomJson({"status", "web", "--db", file, "--window", "3d"})["containers"][0];
  EXPECT_EQ(web["samples"], 142);
  EXPECT_DOUBLE_EQ(web["usage"]["cpu_cores"]["mean"], 381600.0 / (71 * 3600));
  EXPECT_NEAR(web["usage"]["cpu_cores"]["p50"], 2, 0.02);
  EXPECT_EQ(web["usage"]["memory_used_ratio"]["max"], 0.5);
}

TEST(Formats, AFileFromBeforeAMetricReadsAsUnknownAndGainsItsColumnsFromAWriter) {
  const TempDir folder;
  const std::string file = folder / "older.db";
  WriteKeptHistory(file);
  {
    Connection db = OpenForWriting(file);
    DropViews(db);
    db.RunScript(db.Text(
        "SELECT group_concat(format('ALTER TABLE %s DROP COLUMN %s', t.name, c.name), ';')"
        " FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name GLOB 'rx_bytes*'"));
    db.RunScript("CREATE VIEW _of_another_release AS SELECT 1; CREATE VIEW mine AS SELECT 1");
  }
  const auto received = [&] {
    return HeadroomJson({"status", "web", "--db", file, "--window",
                         "3d"})["containers"][0]["totals"]["net_rx_bytes"];
  };
  EXPECT_EQ(received(), nullptr);
  HistoryBuilder builder(file);
  ExpectKeptHistory(file);
  builder.clock.Advance(3 * kDayMs);
  builder.Start("web").values[Metric::kNetRx] = 2;
  builder.TickFor(2 * kHourMs, kHourMs);
  builder.store().RollUpAll();
  EXPECT_EQ(received(), 14400);
  EXPECT_EQ(
      Sqlite(file, "select name from sqlite_schema where name in ('mine', '_of_another_release')"),
      "mine");
}

TEST(Formats, TheCurrentOneHasAKeptFile) {
  const TempDir folder;
  WriteKeptHistory(folder / "fresh.db");
  ExpectKeptHistory(folder / "fresh.db");
  const std::string name = "format-" + std::to_string(CurrentFormat()) + ".db";
  if (std::filesystem::exists(kKeptFormatsFolder + name)) return;
  std::filesystem::copy_file(folder / "fresh.db", name,
                             std::filesystem::copy_options::overwrite_existing);
  FAIL() << "commit " << std::filesystem::absolute(name) << " to " << kKeptFormatsFolder;
}

TEST(Formats, EveryKeptFileIsBackedUpMergedAndPruned) {
  for (int64_t format = 1; format <= CurrentFormat(); ++format) {
    const TempDir folder;
    const std::string file = folder / "kept.db";
    CopyKeptFile(format, file);
    for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
             {"backup", folder / "copy.db", "--db", file},
             {"import", "--from", "headroom", file, "--db", folder / "merged.db"},
             {"prune", "--dry-run", "--db", file}}) {
      const Finished finished = RunProcess(Headroom(words));
      EXPECT_EQ(finished.status, 0) << finished.err;
      EXPECT_EQ(Sqlite(file, "pragma user_version"), std::to_string(format));
    }
    ExpectKeptHistory(folder / "copy.db");
    EXPECT_EQ(
        Sqlite(folder / "merged.db", "select count(*), sum(cpu_core_seconds) from containers"),
        "2|424800.0");
    EXPECT_EQ(RunProcess(Headroom({"prune", "--db", file})).status, 0);
    EXPECT_TRUE(ExamineFile(file).faults.empty());
  }
}

TEST(Formats, MigrateKeepsEveryRowAndMakesNoFile) {
  const TempDir folder;
  const std::string file = folder / "kept.db";
  EXPECT_EQ(RunProcess(Headroom({"migrate", "--db", file})).status, 1);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  CopyKeptFile(1, file);
  {
    // This policy would expire nearly all of it.
    Connection db(file, SQLITE_OPEN_READWRITE);
    db.RunScript("UPDATE _file_state SET retain_raw_ms = 1, retain_5m_ms = 1, retain_1h_ms = 1");
  }
  for (const char* words : {"from format 1 to", "already has format"}) {
    const Finished finished = RunProcess(Headroom({"migrate", "--db", file}));
    EXPECT_NE(finished.err.find(words), std::string::npos) << finished.err;
    EXPECT_EQ(SqliteNumber(file, "pragma user_version"), CurrentFormat());
    ExpectKeptHistory(file);
  }
}

TEST(Formats, EveryKeptFileIsReadAndRecordedInto) {
  for (int64_t format = 1; format <= CurrentFormat(); ++format) {
    const TempDir folder;
    const std::string file = folder / "kept.db";
    CopyKeptFile(format, file);
    ExpectKeptHistory(file);
    // From format 2 on, the samples of the last twelve hours are there too, packed.
    const int samples = format == 1 ? 4 : 24;
    EXPECT_EQ(
        HeadroomJson(
            {"sql", "--db", file,
             "select count(*) n, sum(cpu_cores) cores, max(pause) p from all_samples"})["rows"][0],
        (Json{{"n", samples}, {"cores", 2 * samples}, {"p", 0}}));
    HistoryBuilder builder(file);
    ExpectKeptHistory(file);
    builder.clock.Advance(3 * kDayMs);
    builder.Start("web");
    builder.TickFor(kHourMs, 30 * kMinuteMs);
    EXPECT_EQ(Sqlite(file, "select count(*), sum(cpu_core_seconds) from containers"), "2|426600.0");
  }
}

}  // namespace
}  // namespace headroom
