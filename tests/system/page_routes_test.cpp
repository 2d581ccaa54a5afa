// The figures that the web page asks for, without a browser.

#include <fmt/core.h>

#include "tests/system/page_scene.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<std::string> ColumnOfRows(const Json& rows, const std::string& key) {
  std::vector<std::string> values;
  for (const Json& row : rows) values.push_back(row.at(key));
  return values;
}

class PageRoutes : public PageScene {
 protected:
  [[nodiscard]] Json Ask(const std::string& route) const {
    return FetchJson(url + "/page/" + route);
  }
  [[nodiscard]] std::vector<std::string> Found(const std::string& words) const {
    return ColumnOfRows(Ask("overview?find=" + UrlEncoded(words))["containers"], "name");
  }
  HistoryBuilder::Run& StartReplica(const std::string& name, const std::string& image) {
    HistoryBuilder::Run& run = builder.Start(name);
    run.identity.workload = "api";
    run.identity.image = image;
    run.identity.started_ms = builder.clock.now.unix_ms;
    return run;
  }
};

TEST_F(PageRoutes, SearchCoversThePeriodWithItsDeadContainersAndStoppedNodes) {
  HistoryBuilder other(folder / "other.db", "rack7");
  other.clock.now.unix_ms = begin_ms;
  other.Start("cron", {{"team", "shopping"}});
  other.TickFor(5 * kMinuteMs, kMinuteMs);
  builder["db"].ending = builder["web"].ending = {0};
  builder.Tick(kMinuteMs);
  StartWeb().identity.image = "caddy:2";
  Serve();
  EXPECT_THAT(Found("SHOP"), UnorderedElementsAre("web", "cron"));
  EXPECT_THAT(Found("team=shop"), ElementsAre("web"));
  EXPECT_THAT(Found("shop  rack?"), ElementsAre("cron"));
  EXPECT_THAT(Found("\"team=data science\""), ElementsAre("db"));
  EXPECT_THAT(Found("image=caddy:*"), ElementsAre("web"));
  EXPECT_THAT(Found("nginx"), ElementsAre("web"));
  EXPECT_THAT(Found("web db"), ElementsAre());
  const Json stopped = Ask("overview?find=rack7")["nodes"];
  ASSERT_THAT(ColumnOfRows(stopped, "state"), ElementsAre("stopped"));
  EXPECT_EQ(stopped[0]["last_sample_ms"], other.clock.now.unix_ms);
  EXPECT_THAT(ColumnOfRows(Ask("overview?window=10m")["containers"], "name"),
              UnorderedElementsAre("web", kMarkupName));
  // It was being recorded then.
  EXPECT_EQ(Ask("overview?until=" + FormatUtc(begin_ms + kMinuteMs))["recorders"]["missing_nodes"],
            Json::array());
}

TEST_F(PageRoutes, TheOverviewAndThePeaksAgreeWithStatus) {
  builder["web"].values = {{Metric::kCpu, 1.25},
                           {Metric::kMemory, 180 * kMiB},
                           {Metric::kCpuPeriods, 600},
                           {Metric::kCpuThrottledPeriods, 150}};
  builder.Tick(kMinuteMs);
  builder["web"].values[Metric::kCpu] = 0.75;
  builder["web"].values[Metric::kMemory] = 120 * kMiB;
  Serve();
  const Json status = FetchJson(url + "/api/v1/status?name=web&window=1h")["containers"][0];
  const Json& usage = status["usage"];
  const Json row = Ask("overview")["containers"][0];
  EXPECT_EQ(row["memory_bytes"], usage["memory_bytes"]["last"]);
  EXPECT_EQ(row["cpu_cores"], usage["cpu_cores"]["last"]);
  EXPECT_THAT(Ask("peaks")["peaks"].get<std::vector<Json>>(),
              testing::Contains(Json::array({status["container_id"], 180 * kMiB, 1.25, 0.25})));
}

TEST_F(PageRoutes, AWorkloadShowsItsFullestReplicaAndMarksOnlyRealReleases) {
  StartReplica("api-a", "api:1").limits.memory_bytes = Limit::Own(kGiB);
  StartReplica("api-b", "api:1");
  builder.TickFor(2 * kMinuteMs, kMinuteMs);
  HistoryBuilder::Run& next = StartReplica("api-c", "api:2");
  next.values[Metric::kMemory] = 400 * kMiB;
  next.limits.memory_bytes = Limit::Own(512 * kMiB);
  builder["api-b"].ending = {1};
  builder.Tick(kMinuteMs);
  StartReplica("api-b", "api:1");  // An old replica restarts in the middle of the release.
  Serve();
  const Json view = Ask("workload?workload=api");
  EXPECT_EQ(view["replicas"], 3);
  EXPECT_EQ(view["runs"].size(), 4);
  const Json& columns = view["charts"]["columns"];
  EXPECT_EQ(columns["memory_bytes"].back(), 400 * kMiB);
  EXPECT_EQ(columns["memory_limit_bytes"].back(), 512 * kMiB);
  EXPECT_THAT(ColumnOfRows(view["events"], "text"),
              testing::Contains(testing::HasSubstr("release")).Times(1));
  EXPECT_THAT(ColumnOfRows(view["events"], "text"),
              testing::Contains("api-c began a release: api:2 replaces api:1."));
  EXPECT_EQ(Ask("workload?workload=api&container=api-a")["charts"]["columns"]["memory_limit_bytes"]
                .back(),
            kGiB);
  EXPECT_THAT(Ask("workload?workload=apl")["not_found"].get<std::string>(),
              testing::HasSubstr("no container matches 'apl'"));
}

TEST_F(PageRoutes, AWorkloadOfOverFortyThousandRunsIsChartedWhole) {
  constexpr int kWaves = 10;
  constexpr int kRunsPerWave = 4100;
  for (int wave = 1; wave <= kWaves; ++wave) {
    std::vector<HistoryBuilder::Run*> runs(kRunsPerWave);
    for (int number = 0; HistoryBuilder::Run * &run : runs) {
      run = &StartReplica(fmt::format("job{}", number++), "api:1");
    }
    runs.front()->values[Metric::kMemory] = static_cast<double>((200 - wave) * kMiB);
    builder.Tick(kMinuteMs);
    for (HistoryBuilder::Run* run : runs) run->ending = {0};
    builder.Tick(kMinuteMs);
  }
  Serve();
  const Json view = Ask("workload?workload=api");
  ASSERT_TRUE(view.contains("runs")) << view;
  EXPECT_EQ(view["runs"].size() + view["runs_left_out"].get<size_t>(), kWaves * kRunsPerWave);
  EXPECT_EQ(view["charts"]["columns"]["memory_bytes_max"].front(), 199 * kMiB);
  EXPECT_GE(view["runs"][0]["memory_max_bytes"], 100 * kMiB);
}

TEST_F(PageRoutes, WorkloadsOfOneNameStayApartAndANameIsNoGlob) {
  builder.Start("web-2", {{"team", "blog"}}).identity.workload = "web";
  builder.Start("w*");
  Serve();
  const Json row = Ask("overview?find=blog&by=workload")["containers"][0];
  EXPECT_EQ(row["group"], "web (team=blog)");
  EXPECT_EQ(row["scope"], (Json{{"team", "blog"}}));
  EXPECT_THAT(ColumnOfRows(Ask("workload?workload=web&scope=team=blog")["runs"], "name"),
              ElementsAre("web-2"));
  EXPECT_THAT(ColumnOfRows(Ask("changes?workload=web&scope=team=blog")["workloads"], "scope"),
              ElementsAre("team=blog"));
  EXPECT_THAT(ColumnOfRows(Ask("workload?workload=w*")["runs"], "name"), ElementsAre("w*"));
  EXPECT_THAT(ColumnOfRows(Ask("changes?workload=w*")["workloads"], "workload"), ElementsAre("w*"));
}

TEST_F(PageRoutes, ANodesHoldersAddUpAcrossARestartAndLeaveAGapEmpty) {
  for (int number = 0; number < 10; ++number)
    builder.Start(fmt::format("small{}", number)).values[Metric::kMemory] = 10 * kMiB;
  builder.Start("tree").identity.parent_id = builder["db"].identity.container_id;
  builder.Tick(kMinuteMs);
  builder.Start("db").values[Metric::kMemory] = 2 * kGiB;
  builder.Stop("tree");
  builder.TickFor(4 * kMinuteMs, kMinuteMs);
  builder.clock.Advance(5 * kMinuteMs);
  Serve();
  const Json view = Ask("node?node=node1");
  const Json& holders = view["memory_holders"];
  ASSERT_EQ(holders.size(), 9);
  EXPECT_EQ(holders.front()["workload"], "db");
  EXPECT_EQ(holders.back()["workload"], "");
  const Json& times_ms = view["charts"]["times_ms"];
  int gaps = 0;
  for (size_t step = 0; step < times_ms.size(); ++step) {
    if (holders.front()["values"][step].is_null()) {
      ++gaps;
      continue;
    }
    int64_t sum_bytes = 0;
    for (const Json& holder : holders) sum_bytes += holder["values"][step].get<int64_t>();
    const bool has_small_ones = times_ms[step] >= begin_ms + (21 * kMinuteMs);
    EXPECT_EQ(sum_bytes, (2 * kGiB) + ((has_small_ones ? 300 : 200) * kMiB)) << step;
  }
  EXPECT_EQ(gaps, 1);
  EXPECT_THAT(ColumnOfRows(view["events"], "kind"), ElementsAre("gap"));
}

TEST_F(PageRoutes, TheReplicaNearestItsLimitIsShownThoughAnotherIsLarger) {
  for (const auto& [name, used_mib, limit_mib] :
       {std::tuple("large", 1000.0, 4000.0), {"full", 199.0, 200.0}}) {
    HistoryBuilder::Run& run = StartReplica(name, "api:1");
    run.values[Metric::kMemory] = used_mib * kMiB;
    run.limits.memory_bytes = Limit::Own(limit_mib * kMiB);
  }
  Serve();
  const Json columns = Ask("workload?workload=api")["charts"]["columns"];
  EXPECT_EQ(columns["memory_bytes_max"].back(), 199 * kMiB);
  EXPECT_EQ(columns["memory_limit_bytes"].back(), 200 * kMiB);
}

TEST_F(PageRoutes, ADeathIsNotPutOnANamesakeNorHiddenByACrashLoop) {
  for (const std::string key : {"dev", "prod", "prod-too"}) {
    StartReplica(key, "api:1").identity.name = "api";
    builder[key].identity.labels["namespace"] = key == "dev" ? "dev" : "prod";
  }
  builder.TickFor(5 * kMinuteMs, kMinuteMs);
  builder["dev"].ending = builder["prod"].ending = {1};
  for (int crash = 0; crash < 210; ++crash) {
    builder.Start("loop");
    builder.Tick(kSecondMs);
    builder["loop"].ending = {2};
    builder.Tick(kSecondMs);
  }
  Serve();
  const Json view = Ask("overview?find=api");
  EXPECT_THAT(ColumnOfRows(view["containers"], "state"),
              UnorderedElementsAre("running", "exited", "exited"));
  for (const Json& row : view["containers"]) EXPECT_FALSE(row.contains("last_death")) << row;
  ASSERT_EQ(view["events"].size(), 3);
  EXPECT_EQ(view["events"][0]["earlier"], 209);
  EXPECT_EQ(view["events"][1]["earlier"], 0);
}

TEST_F(PageRoutes, AnImportedNodesHoldersHaveTheirOwnMemoryAtEveryStep) {
  const TempDir input;
  std::string text = "time,node,name,container_id,interval_s,memory_bytes\n";
  for (int minute = 1; minute <= 600; ++minute) {
    const int64_t time_s = (FloorTo(begin_ms, kHourMs) / kSecondMs) - (60L * (600 - minute));
    // `fine` restarts within a step, and `coarse` ends early.
    text += fmt::format("{},old,fine,run{},60,1000Mi\n", time_s, minute > 302);
    if (minute % 20 == 0 && minute <= 560)
      text += fmt::format("{},old,coarse,coarse,1200,10Mi\n", time_s);
  }
  input.Write("rows.csv", text);
  ASSERT_EQ(RunProcess(Headroom({"import", input / "rows.csv", "--db", folder / "old.db"})).status,
            0);
  Serve();
  for (const std::string window : {"1d", "4h"}) {
    const Json holders = Ask("node?node=old&window=" + window)["memory_holders"];
    ASSERT_EQ(holders.size(), 2);
    EXPECT_GT(holders[0]["values"].size(), 30);
    for (const Json& value : holders[0]["values"]) EXPECT_EQ(value, 1000 * kMiB) << window;
    for (const Json& value : holders[1]["values"]) EXPECT_LE(value, 10 * kMiB) << window;
  }
}

}  // namespace
}  // namespace headroom
