#include <gtest/gtest.h>

#include <map>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

// Each SQL block of the page, by the heading above it.
std::multimap<std::string, std::string> CookbookRecipes() {
  const std::string page = ReadFile(HEADROOM_SOURCE_DIR "/docs/cookbook.md");
  std::multimap<std::string, std::string> recipes;
  std::string heading;
  std::string* sql = nullptr;
  for (std::string_view rest = page; !rest.empty();) {
    const std::string_view line = TakeUntil(rest, '\n');
    if (line.starts_with("```")) {
      sql = line == "```sql" ? &recipes.emplace(heading, "")->second : nullptr;
    } else if (sql != nullptr) {
      sql->append(line).append("\n");
    } else if (line.starts_with("### ")) {
      heading = line.substr(4);
    }
  }
  return recipes;
}

// A database whose first release was four times as busy, in days so old that only their daily
// histograms are left.
void BuildCookbookYear(HistoryBuilder& builder) {
  const auto release = [&](const char* image, double cores, double memory_bytes, int64_t days) {
    HistoryBuilder::Run& db = builder.Start("db", {{"namespace", "data"}});
    db.identity.image = image;
    db.limits.memory_bytes = Limit::Own(8 * kGiB);
    db.values = {{Metric::kCpu, cores}, {Metric::kMemory, memory_bytes}};
    builder.TickFor(days * kDayMs, kDayMs);
  };
  builder.clock.now.unix_ms -= 360 * kDayMs;
  release("db:1", 2, 3 * kGiB, 40);
  release("db:2", 0.5, 2 * kGiB, 320);
}

// From midnight on 1 March: `api` leaks until it is killed at 03:12, and then fails to start twice.
void BuildCookbookIncident(HistoryBuilder& builder) {
  for (const char* name : {"sidecar", "worker"}) {
    builder.Start(name).limits.memory_bytes = {LimitState::kInherited, 4 * kGiB, {}, "pod1"};
  }
  HistoryBuilder::Run& api = builder.Start("api");
  api.limits.memory_bytes = Limit::Own(kGiB);
  api.values.insert({{Metric::kCpuPeriods, 600},
                     {Metric::kCpuThrottledPeriods, 150},
                     {Metric::kCpuPressure, 0.4},
                     {Metric::kMemoryFile, 20 * kMiB}});
  builder.TickFor(2 * kHourMs, kHourMs);
  builder.Tick(55 * kMinuteMs);
  api.limits.memory_bytes = Limit::Own(512 * kMiB);
  HistoryBuilder::Run& worker = builder["worker"];
  worker.limits.pids = 64;
  worker.values[Metric::kCpu] = 3;
  worker.values[Metric::kDiskWrite] = kMiB;
  for (int minute = 1; minute <= 16; ++minute) {
    for (const Metric metric : {Metric::kMemory, Metric::kMemoryAnon, Metric::kMemoryPeak}) {
      api.values[metric] = static_cast<double>(30 * kMiB * minute);
    }
    worker.values[Metric::kPids] = std::min(64, 8 * minute);
    builder.Tick(kMinuteMs);
  }
  api.ending = Ending{137, true};
  const Event kill{"oom_kill",
                   api.identity.container_id,
                   {{"limit", "own"}, {"memory_limit_bytes", 512.0 * kMiB}}};
  Batch batch = builder.NextBatch(kMinuteMs);
  batch.events.push_back(kill);
  builder.store().Write(batch);
  for (int attempt = 0; attempt < 2; ++attempt) {
    builder.Start("api");
    builder.Tick(2 * kMinuteMs);
    builder["api"].ending = Ending{1};
    builder.Tick(2 * kMinuteMs);
  }
  builder.TickFor(2 * kHourMs, kHourMs);
}

TEST(Cookbook, EveryQueryGivesItsAnswerInAStockSqlite) {
  const TempDir folder;
  const std::string file = folder / "history.db";
  HistoryBuilder builder(file);
  BuildCookbookYear(builder);
  BuildCookbookIncident(builder);
  builder.Close();
  ASSERT_GT(SqliteNumber(file, "SELECT count(*) FROM histograms WHERE span_s = 86400"), 600);

  const std::map<std::string, std::string> answers{
      {"Who was OOM-killed, and by whose limit?", "2026-03-01 03:12:00|api|own|512"},
      {"Was it a leak, a spike or cache?",
       "2026-03-01 03:00:00|150.0|20.0|150.0\n2026-03-01 03:05:00|300.0|20.0|300.0\n"
       "2026-03-01 03:10:00|450.0|20.0|450.0"},
      {"What changed in the hour before?",
       R"(2026-03-01 02:56:00|resize|api|{"memory_limit_bytes":536870912,)"
       R"("previous_memory_limit_bytes":1073741824,"allocated_memory_bytes":536870912,)"
       R"("previous_allocated_memory_bytes":1073741824})"
       "\n"
       R"(2026-03-01 02:56:00|resize|worker|{"pids_limit":64,"previous_pids_limit":null})"},
      {"Was it slow from its quota or from contention?", "api|0.25|0.4"},
      {"Which neighbour took the CPU or the disk?", "worker|1800.0|600.0\napi|300.0|\ndb|300.0|"},
      {"What crash-looped, and how long did each run last?", "api|3|1|3900.0"},
      {"Did anything reach its limit on tasks?", "worker|2026-03-01 03:03:00|64"},
      {"What are the percentiles over a year?", "0.5|2.02"},  // Within 1% of 2.
      {"How far is memory overcommitted, with a shared limit counted once?", "node1|12.0|0.38"},
      {"Which workloads hold the most memory that they do not use?", "db|4032.0"},
      {"What did each namespace use, month by month?", "2026-01|data|372.0\n2026-02|data|336.0"},
      {"What was each machine's simultaneous peak?", "node1|2.7|2026-03-01 04:00:00"},
      {"Did a release raise the cost?",
       "db:1|2025-03-06 00:00:00|2.0|3072.0\ndb:2|2025-04-15 00:00:00|0.5|2048.0"}};
  const std::multimap<std::string, std::string> recipes = CookbookRecipes();
  EXPECT_EQ(recipes.size(), answers.size());
  for (const auto& [heading, sql] : recipes) {
    ASSERT_TRUE(answers.contains(heading)) << heading;
    EXPECT_EQ(Sqlite(file, sql), answers.at(heading)) << heading;
    for (const std::string& old : OldSqliteFolders())
      EXPECT_EQ(Sqlite(file, sql, old + "/bin/sqlite3"), answers.at(heading)) << heading << old;
  }
}

}  // namespace
}  // namespace headroom
