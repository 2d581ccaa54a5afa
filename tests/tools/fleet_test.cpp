#include <fmt/core.h>

#include <fstream>

#include "recorder/os/clock.h"
#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;

class FolderOfNodes : public ImportFixture {
 protected:
  FolderOfNodes() { std::filesystem::create_directory(folder); }

  // Ten minutes of one container with a limit of 1Gi.
  void AddNode(const std::string& node, int64_t end_ms) {
    HistoryBuilder builder(fmt::format("{}/{}.db", folder, node), node);
    builder.clock.now.unix_ms = end_ms - (10 * kMinuteMs);
    builder.Start("web-" + node).limits.memory_bytes = Limit::Own(kGiB);
    builder.TickFor(10 * kMinuteMs, kMinuteMs);
  }
  void Damage(const std::string& node, const std::string& table) {
    const std::string file = fmt::format("{}/{}.db", folder, node);
    const auto page = static_cast<int64_t>(SqliteNumber(
        file, fmt::format("SELECT rootpage FROM sqlite_schema WHERE name = '{}'", table)));
    std::fstream(file).seekp((page - 1) * 4096) << std::string(4096, '\0');
  }
  Words On(Words words) {
    words.insert(words.end(), {"--db", folder});
    return words;
  }

  std::string folder = dir_ / "fleet";
  int64_t now_ms = FloorTo(SystemClock().Now().unix_ms, kMinuteMs);
};

TEST_F(FolderOfNodes, ANodeThatStoppedOrIsAheadIsNamedAndHidesNobody) {
  AddNode("live", now_ms);
  AddNode("late", now_ms - kMinuteMs);
  AddNode("dead", now_ms - (20 * kHourMs));
  AddNode("fast", now_ms + (2 * kDayMs));
  const Json status = HeadroomJson(On({"status", "--window", "1d"}));
  EXPECT_EQ(status["to"], FormatUtc(now_ms - kMinuteMs));
  EXPECT_EQ(status["nodes_not_live"],
            Json::array({{{"node", "fast"},
                          {"last_sample", FormatUtc(now_ms + (2 * kDayMs))},
                          {"state", "ahead"}},
                         {{"node", "dead"},
                          {"last_sample", FormatUtc(now_ms - (20 * kHourMs))},
                          {"state", "stopped"}}}));
  std::map<std::string, std::string> states;
  for (const Json& row : status["containers"]) states[row["node"]] = row["state"];
  EXPECT_EQ(states,
            (decltype(states){{"live", "running"}, {"late", "running"}, {"dead", "unknown"}}));
  EXPECT_THAT(RunProcess(Headroom(On({"events"}))).out, HasSubstr("dead (last sampled"));
  EXPECT_THAT(RunProcess(Headroom(On({"why", "web-dead"}))).out,
              HasSubstr("when it was last sampled"));
}

TEST_F(FolderOfNodes, AmongOldFilesTwoNodesOutvoteOneThatIsAhead) {
  AddNode("a", kTestEpochMs);
  AddNode("fast", kTestEpochMs + (2 * kDayMs));
  Fleet two = FleetOf({folder});
  EXPECT_EQ(FindPresentMs(two, kTestEpochMs + (9 * kDayMs)), kTestEpochMs + (2 * kDayMs));
  AddNode("b", kTestEpochMs);
  Fleet three = FleetOf({folder});
  EXPECT_EQ(FindPresentMs(three, kTestEpochMs + (9 * kDayMs)), kTestEpochMs);
  EXPECT_EQ(FindPresentMs(three, kTestEpochMs + (2 * kDayMs)), kTestEpochMs + (2 * kDayMs));
}

TEST_F(FolderOfNodes, ANodeThatOutlivedTheOthersIsNotAhead) {
  for (const char* node : {"a", "b"}) AddNode(node, kTestEpochMs + kHourMs);
  HistoryBuilder(folder + "/c.db", "c").TickFor(kDayMs, kHourMs);
  Fleet fleet = FleetOf({folder});
  EXPECT_EQ(FindPresentMs(fleet, kTestEpochMs + (9 * kDayMs)), kTestEpochMs + kDayMs);
}

TEST_F(FolderOfNodes, AnHourlyNodeDoesNotHoldAFinerOneBack) {
  HistoryBuilder(folder + "/hourly.db", "hourly").TickFor(kHourMs, kHourMs);
  AddNode("fine", kTestEpochMs + (110 * kMinuteMs));
  Fleet fleet = FleetOf({folder});
  EXPECT_EQ(FindPresentMs(fleet, kTestEpochMs + kDayMs), kTestEpochMs + (110 * kMinuteMs));
  EXPECT_THAT(fleet.omissions.nodes, testing::IsEmpty());
}

TEST_F(FolderOfNodes, AMergeKeepsTheLimitsOfTheBetterFile) {
  for (const int64_t minutes : {1, 5}) {
    HistoryBuilder builder(fmt::format("{}/{}.db", folder, minutes));
    builder.clock.Advance(minutes * kSecondMs);
    builder.Start("web").limits.memory_bytes = Limit::Own(static_cast<double>(minutes * kGiB));
    builder.TickFor(10 * minutes * kMinuteMs, minutes * kMinuteMs);
  }
  Import("merged.db", {folder, "--from", "headroom"});
  for (const char* source : {"fleet", "merged.db"}) {
    const auto allocated_at = [&](int64_t minute) {
      return HeadroomJson(
          {"allocations", "--db", dir_ / source, "--at",
           FormatUtc(kTestEpochMs + (minute * kMinuteMs))})["total"]["allocated_memory_bytes"];
    };
    EXPECT_EQ(allocated_at(7), kGiB) << source;
    EXPECT_EQ(allocated_at(30), 5 * kGiB) << source;
  }
}

TEST_F(FolderOfNodes, ADamagedFileIsLeftOutWhollyAndEveryFormatSaysSo) {
  for (const char* node : {"a", "b", "c"}) AddNode(node, now_ms);
  Damage("b", "_container_spell");
  dir_.Write("fleet/text.db", "This is no database, however long it may be.");
  for (const Words& command : std::vector<Words>{{"status"},
                                                 {"history", "web*"},
                                                 {"events"},
                                                 {"allocations"},
                                                 {"why", "web*"},
                                                 {"advise"},
                                                 {"report"}}) {
    SCOPED_TRACE(command.front());
    const Json left_out = HeadroomJson(On(command))["files_left_out"];
    ASSERT_EQ(left_out.size(), 2);
    EXPECT_EQ(left_out[1]["file"], folder + "/b.db");
    EXPECT_THAT(RunProcess(Headroom(On(command))).out, HasSubstr("text.db, b.db"));
  }
  EXPECT_EQ(HeadroomJson(On({"allocations"}))["nodes"].size(), 2);
  for (const Words& command : std::vector<Words>{{"report", "--format", "html"},
                                                 {"report", "--format", "markdown"},
                                                 {"advise", "--format", "kubernetes"},
                                                 {"status", "--format", "yarn"}}) {
    EXPECT_THAT(RunProcess(Headroom(On(command))).out, HasSubstr("b.db")) << command.back();
  }
  for (const char* command : {"status", "export"}) {
    EXPECT_THAT(RunProcess(Headroom(On({command, "--format", "csv"}))).err, HasSubstr("b.db"));
  }
}

TEST_F(FolderOfNodes, TheTotalIsWholeWithFewerDescriptorsThanFiles) {
  for (int node = 0; node < 40; ++node) AddNode(std::to_string(node), now_ms);
  Words words = Headroom(On({"allocations"}));
  words.insert(words.begin(), {"sh", "-c", R"(ulimit -n 32 && exec "$@")", "sh"});
  const Finished finished = RunProcess(words);
  EXPECT_THAT(finished.out, HasSubstr("40 of 40 nodes sampled"));
  EXPECT_THAT(finished.out, HasSubstr("40Gi"));
}

TEST_F(FolderOfNodes, AFileThatIsReplacedWhileItIsClosedIsLeftOut) {
  for (const char* node : {"a", "b"}) AddNode(node, now_ms);
  Fleet fleet = FleetOf({folder});
  fleet.CloseFiles();
  for (const char* ending : {"", "-wal", "-shm"})
    std::filesystem::remove(folder + "/b.db" + ending);
  AddNode("b", now_ms - kHourMs);
  Status status;
  fleet.Answer([&] { status = QueryStatus(fleet, {now_ms - kDayMs, now_ms}, {}); });
  EXPECT_EQ(status.count, 1);
  EXPECT_THAT(status.plan.omissions.files.at(0).reason,
              HasSubstr("replaced while it was being read"));
}

TEST_F(FolderOfNodes, ChangesShowWithoutOpeningTheFiles) {
  HistoryBuilder builder(folder + "/a.db");
  builder.Tick();
  FileChanges changes;
  const std::vector<std::filesystem::path> paths{folder};
  const auto settle = [&] {
    return changes.MayHaveChanged(paths) && changes.MayHaveChanged(paths) &&
           !changes.MayHaveChanged(paths);
  };
  EXPECT_TRUE(settle());
  builder.Tick();
  EXPECT_TRUE(settle());
  AddNode("b", now_ms);
  EXPECT_TRUE(settle());
}

TEST_F(FolderOfNodes, AStreamedStatusEqualsOneThatIsHeld) {
  std::string rows = "time,name,interval_s,cpu_cores,memory_bytes\n";
  for (int64_t job = 0; job < 4500; ++job) {
    rows +=
        fmt::format("{},job{},60,{},1Gi\n", (kTestEpochMs / 1000) + (job * 60), job, job * 7 % 13);
  }
  Import("jobs.db", {Saved(rows)});
  Fleet fleet = FleetOf({dir_ / "jobs.db"});
  const auto list = [&](size_t most_held) {
    const Status status = QueryStatus(fleet, {0, fleet.newest_ms()}, {}, most_held);
    EXPECT_EQ(status.containers.empty(), most_held == 0);
    std::vector<std::pair<std::string, std::optional<double>>> listed;
    status.ForEach([&](const ContainerStatus& each) {
      listed.emplace_back(each.container.identity.name, each.usage.Of(Metric::kCpu).last);
    });
    return listed;
  };
  const auto held = list(SIZE_MAX);
  EXPECT_EQ(held.size(), 4500);
  EXPECT_EQ(list(0), held);
}

TEST_F(FolderOfNodes, WhyTakesTheFiguresOfItsOwnRunWhateverIdsResembleIts) {
  Import("a.db", {Saved("time,name,container_id,interval_s,memory_bytes\n"
                        "1780272060,alpha,job1,60,100Mi\n1780272060,beta,job10,60,900Mi\n")});
  EXPECT_THAT(RunProcess(Headroom({"why", "alpha", "--db", dir_ / "a.db"})).out,
              HasSubstr("Memory reached 100Mi"));
}

TEST_F(FolderOfNodes, ARunThatEndedWithTheLastSampleIsRunningForNoCommand) {
  Import("fleet/a.db",
         {Saved("time,name,interval_s,memory_bytes,memory_limit_bytes,ended,exit_code\n"
                "1780272060,web,60,1Mi,1Gi,,\n1780272060,job,60,1Mi,4Gi,1780272060,0\n")});
  EXPECT_EQ(HeadroomJson(On({"report"}))["total"]["running"], 1);
  EXPECT_EQ(HeadroomJson(On({"allocations"}))["total"]["allocated_memory_bytes"], kGiB);
  EXPECT_EQ(HeadroomJson(On({"why", "job"}))["container"]["state"], "exited");
}

TEST_F(FolderOfNodes, ALabelCalledNameDoesNotHideTheContainersName) {
  Import("fleet/a.db",
         {Saved("time,name,label.name,interval_s,cpu_cores\n1780272060,web-1,frontend,60,1\n")});
  for (const char* filter : {"name=web-1", "name=frontend"}) {
    EXPECT_EQ(HeadroomJson(On({"status", "--filter", filter}))["containers"].size(), 1) << filter;
  }
}

}  // namespace
}  // namespace headroom
