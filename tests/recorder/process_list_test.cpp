#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "recorder/collect/process_lister.h"
#include "tests/recorder/trees/stated_process.h"
#include "tests/support/fake_host.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

class ProcessLists : public testing::Test {
 protected:
  ProcessLists() {
    recorder.host.AddV2Cgroup("lab/web", {{"memory.max", std::to_string(100 * kMiB)}});
  }

  void Populate(const std::vector<StatedProcess>& processes) const {
    std::string pids;
    for (const StatedProcess& process : processes) {
      process.WriteTo(recorder.host);
      pids += fmt::format("{}\n", process.pid);
    }
    recorder.host.Cgroup("lab/web", {{"cgroup.procs", pids}});
  }
  void Hold(int64_t anon_mib, int64_t cache_mib = 0) const {
    recorder.host.Cgroup("lab/web",
                         {{"memory.current", std::to_string((anon_mib + cache_mib) * kMiB)},
                          {"memory.stat", fmt::format("anon {}\nfile {}\ninactive_file 0\n",
                                                      anon_mib * kMiB, cache_mib * kMiB)}});
  }
  // The lists that so many seconds of work add.
  int ListsIn(int seconds, bool runs = true, int throttled_per_ten = 0) {
    int lists = 0;
    for (int second = 0; second < seconds; ++second) {
      worked_s += runs ? 1 : 0;
      throttled += throttled_per_ten;
      recorder.host.Cgroup(
          "lab/web",
          {{"cpu.stat", fmt::format("usage_usec {}000\nnr_periods {}0\nnr_throttled {}\n", worked_s,
                                    worked_s, throttled)}});
      lists += recorder.Tick().containers.at(0).processes ? 1 : 0;
    }
    return lists;
  }

  FakeRecorder recorder;
  int worked_s = 0;
  int throttled = 0;
};

TEST_F(ProcessLists, NamesakesShareARowUnlessOneStandsOut) {
  std::vector<StatedProcess> processes{{.pid = 10, .rss_pages = 256, .comm = "a) (b"},
                                       {.pid = 11, .comm = "gone", .state = 'Z'}};
  for (int pid = 20; pid < 25; ++pid)
    processes.push_back({.pid = pid, .rss_pages = pid == 22 ? 25'600 : 1024, .comm = "worker"});
  Populate(processes);
  ListsIn(1);
  processes[0].user = 50;
  Populate(processes);
  Hold(90);
  ListsIn(1);
  EXPECT_EQ(
      recorder.Sql(fmt::format("SELECT name, process, pid, count, memory_bytes / {}, cpu_cores, "
                               "interval_s FROM processes"
                               " WHERE unix_ms = (SELECT max(unix_ms) FROM processes)",
                               BytesOfPages(256))),
      "web|worker|22|1|100.0|0.0|1.0\nweb|worker|20|4|16.0|0.0|1.0\nweb|a) (b|10|1|1.0|0.5|1.0");
  // What it had used before it was first seen is of no known time.
  EXPECT_EQ(recorder.Sql("SELECT count(*) FROM processes WHERE cpu_cores IS NULL"), "3");
}

TEST_F(ProcessLists, AreTakenEachMinuteOfWorkAndAtEachTickOfStrain) {
  Populate({{.pid = 10, .rss_pages = 256}});
  Hold(10);
  EXPECT_EQ(ListsIn(1), 1);
  EXPECT_EQ(ListsIn(120), 2);
  ListsIn(60, false);
  EXPECT_EQ(ListsIn(120, false), 0);
  EXPECT_EQ(ListsIn(5, true, 5), 5);
  Hold(10, 89);
  EXPECT_LE(ListsIn(10), 1);
  for (int mib = 12; mib < 20; mib += 2) {
    Hold(mib);
    EXPECT_EQ(ListsIn(1), 1);
  }
  Hold(85);
  EXPECT_EQ(ListsIn(10), 10);
  EXPECT_EQ(ListsIn(70, false), 0);
  Hold(10);
  EXPECT_EQ(ListsIn(1), 1);
  recorder.host.Cgroup("lab/web", {{"memory.events", "oom 1\noom_kill 1\n"}});
  EXPECT_EQ(ListsIn(1), 0);
  EXPECT_EQ(ListsIn(1, false), 1);
}

TEST_F(ProcessLists, OfAForkBombReadOnlySomeAndStillFindAndKeepTheLargest) {
  std::vector<StatedProcess> processes;
  for (int pid = 100; pid < 1600; ++pid)
    processes.push_back({.pid = pid, .rss_pages = 1, .comm = "bomb"});
  processes[800] = {.pid = 900, .rss_pages = 20'000, .comm = "java"};
  Populate(processes);
  Hold(90);
  ListsIn(5);
  EXPECT_EQ(recorder.Sql("SELECT DISTINCT sum(count), sum(count * (process IS NOT NULL)) FROM "
                         "processes GROUP BY unix_ms"),
            "1500|512");
  EXPECT_EQ(recorder.Sql("SELECT count(*) FROM processes WHERE process = 'java'"), "4");
  EXPECT_EQ(
      recorder.Sql("SELECT count(*), count(memory_bytes) FROM processes WHERE process IS NULL"),
      "5|0");
}

TEST_F(ProcessLists, ThatDoNotFitATickAreTakenAtTheNext) {
  std::string pids;
  for (int pid = 100; pid < 612; ++pid) pids += fmt::format("{}\n", pid);
  StatedProcess{.pid = 100}.WriteTo(recorder.host);
  for (int number = 0; number < 12; ++number)
    recorder.host.AddV2Cgroup(fmt::format("lab/c{}", number), {{"cgroup.procs", pids}});
  recorder.Tick();
  recorder.Tick();
  EXPECT_EQ(recorder.Sql("SELECT count(DISTINCT name) FROM processes GROUP BY unix_ms"), "8\n4");
}

TEST(LargestProcesses, AddUpToAllAndKeepTheLargestAndTheBusiest) {
  std::mt19937 random(13);
  for (int round = 0; round < 200; ++round) {
    std::vector<ProcessGroup> all;
    for (int64_t pid = 1 + static_cast<int64_t>(random() % 60); pid > 0; --pid) {
      all.push_back({fmt::format("p{}", random() % 20), pid, 1,
                     static_cast<double>(random() % 64 * kMiB), 0.0});
    }
    all.push_back({"busy", 99, 1, 1, 2});
    const ProcessList list{1, LargestProcesses(all, 0)};
    ASSERT_LE(list.groups.size(), kMostProcessGroups);
    EXPECT_EQ(list.memory_bytes(), (ProcessList{1, all}.memory_bytes()));
    EXPECT_EQ(
        std::accumulate(list.groups.begin(), list.groups.end(), 0L,
                        [](int64_t sum, const ProcessGroup& group) { return sum + group.count; }),
        all.size());
    EXPECT_GE(list.groups.front().memory_bytes,
              std::ranges::max(all, {}, &ProcessGroup::memory_bytes).memory_bytes);
    EXPECT_THAT(list.groups, testing::Contains(all.back()));
  }
}

TEST(EncodedProcesses, AreRefusedUnlessWhole) {
  const std::vector<ProcessGroup> groups{{"a\"b", 7, 2, 4096, 0.25}, {.count = 3}};
  EXPECT_EQ(DecodeProcessGroups(EncodeProcessGroups(groups)), groups);
  for (const char* text : {"", "{}", "[[]]", R"([["a",1,1,1]])", R"([["a",-1,1,1,1]])",
                           R"([[7,1,1,1,1]])", R"([["a",1,null,1,1]])", R"([["a",1,1,1e99,1]])",
                           R"([["a",1,1,18446744073709551615,1]])"}) {
    EXPECT_EQ(DecodeProcessGroups(text), std::nullopt) << text;
  }
}

TEST(ProcessRetention, TheLastMinutesOfAnAbnormalEndLastAsLongAsTheRunAlsoThroughAMerge) {
  const TempDir folder;
  const std::string file = folder / "a.db";
  HistoryBuilder builder(file);
  builder.store().SetPolicy(
      {.raw_ms = kHourMs, .five_minutes_ms = kDayMs, .hourly_ms = 2 * kDayMs, .packed_ms = 0});
  for (const char* name : {"killed", "done", "alive"})
    builder.Start(name).processes = {{name, 7, 1, kMiB, 0.5}};
  builder.TickFor(30 * kMinuteMs, kMinuteMs);
  builder["done"].ending = Ending{0};
  builder.TickWithOomKill("killed", true);
  builder.TickFor(2 * kHourMs, 10 * kMinuteMs);
  const std::string counts = "SELECT name, count(*) FROM processes GROUP BY 1";
  EXPECT_EQ(Sqlite(file, counts), "alive|6\nkilled|11");
  EXPECT_EQ(HeadroomJson({"processes", "killed", "--db", file})["processes"][0]["time"],
            "2026-03-01T00:30:00Z");
  EXPECT_EQ(HeadroomJson({"processes", "killed", "--db", file, "--at",
                          "2026-03-01T00:25:30Z"})["processes"][0]["time"],
            "2026-03-01T00:25:00Z");
  EXPECT_EQ(HeadroomJson({"why", "killed", "--db", file})["processes"][0]["process"], "killed");
  EXPECT_THAT(RunProcess(Headroom({"processes", "done", "--db", file})).err,
              testing::HasSubstr("no processes of done are on record"));

  for (int time = 0; time < 2; ++time) {
    ASSERT_EQ(
        RunProcess(Headroom({"import", "--from", "headroom", file, "--db", folder / "merged.db"}))
            .status,
        0);
    EXPECT_EQ(Sqlite(folder / "merged.db", counts), "alive|6\nkilled|11");
  }
  builder.TickFor(5 * kDayMs, 6 * kHourMs);
  EXPECT_EQ(Sqlite(file, "SELECT count(*) FROM _last_process_list"), "0");
}

}  // namespace
}  // namespace headroom
