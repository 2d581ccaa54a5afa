#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <set>

#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/web.h"
#include "tools/metrics/families.h"
#include "tools/metrics/feed.h"

namespace headroom {
namespace {

constexpr const char* kCpuSeconds = "container_cpu_usage_seconds_total";
constexpr const char* kOomEvents = "container_oom_events_total";
constexpr const char* kWorkingSet = "container_memory_working_set_bytes";

class Metrics : public testing::Test {
 protected:
  std::string Text(const std::vector<std::filesystem::path>& files) {
    Fleet fleet = FleetOf(files);
    return *feed.Scrape(fleet, builder.clock.now.unix_ms);
  }
  // Without a container's name, those of the machine.
  std::vector<Exposed> Scrape(const std::string& family, const std::string& container = "") {
    std::vector<Exposed> series = ParseExposition(Text({file}));
    std::erase_if(series, [&](Exposed each) {
      return each.name != family || each.labels["name"] != container;
    });
    return series;
  }
  std::optional<double> Value(const std::string& family, const std::string& container = "") {
    const std::vector<Exposed> series = Scrape(family, container);
    EXPECT_LE(series.size(), 1);
    return series.empty() ? std::nullopt : std::optional(series.front().value);
  }

  TempDir folder;
  std::string file = folder / "a.db";
  HistoryBuilder builder{file};
  MetricsFeed feed;
};

TEST_F(Metrics, NamesTypesAndLabelsAreThoseOfARealKubelet) {
  const std::string capture = OutsideTestData("cadvisor/k8s-1.35.cadvisor.txt.xz");
  if (capture.empty()) GTEST_SKIP() << "HEADROOM_TEST_DATA is not set";
  const std::string theirs = RunProcess({"xz", "-dc", capture}).out;
  std::map<std::string, std::set<std::string>> their_labels;
  for (const Exposed& series : ParseExposition(theirs)) {
    for (const auto& [key, value] : series.labels) their_labels[series.name].insert(key);
  }
  HistoryBuilder::Run& run = builder.Start(
      "shop/web-0/app", {{"namespace", "shop"}, {"pod", "web-0"}, {"container", "app"}});
  run.identity.cgroup = "kubepods/pod1/abc";
  run.limits = {Limit::Own(kGiB), Limit::Own(2), {}, 100, {}, {.cpu_cores = 1}};
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.in_samples()) run.values[info.metric] = 4096;
  }
  // cAdvisor gained these two after this kubelet.
  const std::array newer{Metric::kRefaults, Metric::kMemoryHighEvents};
  for (const Metric metric : newer) run.values.erase(metric);
  builder.Tick();
  const std::string text = Text({file});
  size_t compared = 0;
  for (const Exposed& series : ParseExposition(text)) {
    if (series.name.starts_with("headroom_") ||
        series.labels.contains("id") != series.labels.contains("name"))
      continue;
    ++compared;
    std::string_view type = std::string_view(text).substr(text.find("# TYPE " + series.name + " "));
    EXPECT_THAT(theirs, testing::HasSubstr(std::string(TakeUntil(type, '\n')) + "\n"));
    if (series.name.starts_with("machine_")) continue;
    for (const std::string& key : their_labels[series.name]) {
      EXPECT_TRUE(series.labels.contains(key)) << series.name << " lacks " << key;
    }
  }
  EXPECT_EQ(compared + newer.size(), std::ranges::count_if(Families(), [](const Family& family) {
              return !family.name.starts_with("headroom_");
            }));
}

TEST_F(Metrics, EveryMetricOfAContainersSampleHasAFamily) {
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (!info.in_samples()) continue;
    EXPECT_EQ(std::ranges::count(Families(), std::optional(info.metric), &Family::metric), 1)
        << info.column;
  }
}

TEST_F(Metrics, CountersAreTheSumOfAllSamplesWhateverWasRestartedOrPruned) {
  std::mt19937 random(6);
  builder.store().SetPolicy({.raw_ms = 7 * kMinuteMs, .five_minutes_ms = 1, .hourly_ms = 1});
  std::map<std::string, double> core_seconds;
  double node_core_seconds = 0;
  for (int round = 0; round < 250; ++round) {
    const std::string name(1, static_cast<char>('a' + random() % 4));
    if (!core_seconds.contains(name)) builder.Start(name);
    builder[name].values[Metric::kCpu] = static_cast<double>(random() % 2000) / 1000;
    core_seconds.try_emplace(name, 0);
    if (random() % 30 == 0) {
      builder.Stop(name);
      core_seconds.erase(name);
    }
    const int64_t interval_ms = random() % 10 == 0 ? 9 * kHourMs : kMinuteMs;
    builder.Tick(interval_ms);
    node_core_seconds += 4 * ToSeconds(interval_ms);
    for (auto& [each, total] : core_seconds) {
      total += builder[each].values[Metric::kCpu] * ToSeconds(interval_ms);
    }
    if (random() % 20 == 0) builder.store().Prune();
    if (random() % 10 == 0) feed = {};
    if (random() % 3 != 0) continue;
    core_seconds[""] = node_core_seconds;
    for (const auto& [each, total] : core_seconds) {
      ASSERT_NEAR(Value(kCpuSeconds, each).value_or(-1), total, 1e-5) << each << " in " << round;
    }
    core_seconds.erase("");
  }
}

TEST_F(Metrics, AKillOutlivesItsContainerByMinutesAndNothingElseDoes) {
  builder.Start("job").values[Metric::kOomKills] = 0;
  builder.Tick();
  EXPECT_EQ(Value(kOomEvents, "job"), 0);
  const auto identity = std::make_shared<Identity>(builder["job"].identity);
  builder.Stop("job");
  builder.Tick();
  EXPECT_EQ(Value(kOomEvents, "job"), std::nullopt);
  // The runtime tells of the kill only now.
  Batch late = builder.NextBatch();
  late.containers.push_back({identity, nullptr, std::nullopt, Ending{137, true, 1}});
  builder.store().Write(late);
  builder.TickFor(4 * kMinuteMs);
  for (int restarts = 0; restarts < 2; ++restarts, feed = {}) {
    EXPECT_EQ(Value(kOomEvents, "job"), 1);
    EXPECT_EQ(Scrape(kOomEvents, "job").at(0).unix_ms, builder.clock.now.unix_ms);
    EXPECT_EQ(Value(kWorkingSet, "job"), std::nullopt);
  }
  builder.Start("job").values[Metric::kOomKills] = 0;
  builder.Tick();
  const std::vector<Exposed> both_runs = Scrape(kOomEvents, "job");
  ASSERT_EQ(both_runs.size(), 2);
  EXPECT_NE(both_runs[0].labels, both_runs[1].labels);
  builder.TickFor(2 * kMinuteMs);
  EXPECT_EQ(Value(kOomEvents, "job"), 0);
}

TEST_F(Metrics, WhatIsUnknownIsAbsentAndASharedLimitOrTreeCountsOnce) {
  builder.Start("own").limits.memory_bytes = Limit::Own(kGiB);
  builder["own"].limits.cpu_cores = Limit::Own(0.5);
  builder.Start("heir").limits.memory_bytes = {LimitState::kInherited, 2 * kGiB};
  builder.Start("unknown").limits = {};
  builder.Start("tree").identity.parent_id = builder["own"].identity.container_id;
  builder["tree"].limits.memory_bytes = Limit::Own(kMiB);
  builder.Tick();
  EXPECT_EQ(Value("container_spec_memory_limit_bytes", "own"), kGiB);
  EXPECT_EQ(Value("container_spec_cpu_quota", "own"), 50'000);
  EXPECT_EQ(Value("container_spec_cpu_period", "own"), 100'000);
  EXPECT_EQ(Value("container_spec_memory_limit_bytes", "heir"), 0);
  EXPECT_EQ(Value("headroom_container_memory_limit_bytes", "heir"), 2 * kGiB);
  EXPECT_EQ(Value("container_spec_memory_limit_bytes", "unknown"), std::nullopt);
  EXPECT_EQ(Value("container_memory_swap", "own"), std::nullopt);
  EXPECT_EQ(Scrape(kWorkingSet, "own").at(0).labels.at("image"), "unknown");
  EXPECT_FALSE(Scrape(kWorkingSet, "tree").at(0).labels.contains("image"));
  EXPECT_EQ(Value("headroom_container_allocated_memory_bytes", "tree"), std::nullopt);
  EXPECT_EQ(Value("headroom_allocated_memory_bytes"), kGiB);
  EXPECT_EQ(Value("headroom_available_vcores"), 7.5);
}

TEST_F(Metrics, NamesStayTextAndALateNameIsTakenUp) {
  const std::string name = "a\"} 1\nevil{b=\"\\";
  builder.Start("abc123", {{"com.example/team", name}, {"com_example_team", "second"}});
  builder.Tick();
  EXPECT_EQ(Value(kCpuSeconds, "abc123"), 2.5);
  builder["abc123"].identity.name = name;
  builder.Tick();
  EXPECT_EQ(Value(kCpuSeconds, name), 5);
  EXPECT_EQ(Scrape(kCpuSeconds, name).at(0).labels.at("container_label_com_example_team"), name);
}

TEST_F(Metrics, AGaugeHasATimeOnlyOnceTheRecorderHasStopped) {
  builder.Start("web");
  builder.Tick();
  const int64_t sampled_ms = builder.clock.now.unix_ms;
  EXPECT_EQ(Scrape(kCpuSeconds, "web").at(0).unix_ms, sampled_ms);
  EXPECT_EQ(Scrape(kWorkingSet, "web").at(0).unix_ms, std::nullopt);
  builder.clock.Advance(kMinuteMs);
  EXPECT_EQ(Scrape(kWorkingSet, "web").at(0).unix_ms, sampled_ms);
  const Exposed newest = Scrape("headroom_last_sample_timestamp_seconds").at(0);
  EXPECT_EQ(newest.value, ToSeconds(sampled_ms));
  EXPECT_EQ(newest.unix_ms, std::nullopt);
}

TEST_F(Metrics, ARunDoesNotHideThatTheRecorderHasStopped) {
  builder.Start("web");
  builder.Tick();
  const int64_t sampled_ms = builder.clock.now.unix_ms;
  builder.Stop("web");
  builder.Start("job");
  for (int minutes = 0; minutes < 7; ++minutes, feed = {}) {
    Batch agent = builder.NextBatch(kMinuteMs);
    agent.origin = Origin::kAgent;
    builder.store().Write(agent);
    EXPECT_EQ(Value("headroom_last_sample_timestamp_seconds"), ToSeconds(sampled_ms));
    EXPECT_NE(Scrape(kWorkingSet).at(0).unix_ms, std::nullopt);
  }
}

TEST_F(Metrics, TwoLiveFilesOfOneNodeGiveBothTheirContainersAndSteadyCounters) {
  HistoryBuilder twin(folder / "b.db");
  twin.Start("job").identity.container_id = "other";
  twin.Tick(kSecondMs);
  builder.Start("web");
  for (int round = 1; round <= 3; ++round) {
    builder.Tick();
    twin.Tick(round == 1 ? kSecondMs : 10 * kSecondMs);
    std::map<std::string, double> core_seconds;
    for (Exposed& series : ParseExposition(Text({folder.path()}))) {
      if (series.name == kCpuSeconds) core_seconds[series.labels["name"]] += series.value;
    }
    EXPECT_EQ(core_seconds.size(), 3);
    EXPECT_EQ(core_seconds[""], 20 * round);
  }
}

TEST_F(Metrics, ADamagedFileCostsOnlyItsOwnSeries) {
  for (const char* node : {"b", "c"}) {
    HistoryBuilder other(folder / (std::string(node) + ".db"), node);
    other.Start(std::string("on-") + node);
    other.Tick();
  }
  const auto page = static_cast<int64_t>(SqliteNumber(
      folder / "b.db", "SELECT rootpage FROM sqlite_schema WHERE name = '_container'"));
  std::fstream(folder / "b.db").seekp((page - 1) * 4096) << std::string(4096, '\0');
  Fleet fleet = FleetOf({folder / "b.db", folder / "c.db"});
  EXPECT_THAT(*feed.Scrape(fleet, 0),
              testing::AllOf(testing::HasSubstr("on-c"),
                             testing::HasSubstr("\nheadroom_files_left_out 1\n")));
  EXPECT_THAT(AllNotes(fleet), testing::ElementsAre(testing::HasSubstr("b.db")));
}

TEST_F(Metrics, AFleetHasEachNodeOnceFromItsNewestFile) {
  HistoryBuilder other(folder / "b.db", "node2");
  other.Start("web");
  other.Tick();
  builder.Start("web");
  builder.Tick();
  ASSERT_EQ(RunProcess(Headroom({"backup", folder / "copy.db", "--db", file})).status, 0);
  builder.Tick();
  std::map<std::string, std::vector<double>> by_node;
  for (const Exposed& series : ParseExposition(Text({folder.path()}))) {
    if (series.name != kCpuSeconds || !series.labels.contains("name")) continue;
    by_node[series.labels.at("node")].push_back(series.value);
  }
  EXPECT_EQ(by_node, (decltype(by_node){{"node1", {5}}, {"node2", {2.5}}}));
}

}  // namespace
}  // namespace headroom
