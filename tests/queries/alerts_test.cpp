#include "queries/alerts/alerts.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "tests/support/history_builder.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"
#include "tools/reports/alerts.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// "kind name from to", in minutes of the test's clock.
std::vector<std::string> InBrief(const std::vector<Alert>& alerts) {
  const auto minute = [](int64_t unix_ms) {
    return std::to_string((unix_ms - kTestEpochMs) / kMinuteMs);
  };
  std::vector<std::string> lines;
  lines.reserve(alerts.size());
  for (const Alert& alert : alerts) {
    const Container& container = alert.container;
    lines.push_back(
        fmt::format("{} {} {} {}", Info(alert.kind).name,
                    container.identity.name.empty() ? container.node : container.identity.name,
                    minute(alert.from_ms), alert.is_resolved ? minute(alert.until_ms) : "firing"));
  }
  return lines;
}

class Alerts : public testing::Test {
 protected:
  static constexpr int64_t kStepMs = 15 * kSecondMs;

  HistoryBuilder::Run& StartLimited(const std::string& name, const Labels& labels = {}) {
    HistoryBuilder::Run& run = builder.Start(name, labels);
    run.limits = {.memory_bytes = Limit::Own(1000 * kMiB), .cpu_cores = Limit::Own(1), .pids = 100};
    return run;
  }
  void Throttle(const std::string& name, double share, double periods = 150) {
    builder[name].values[Metric::kCpuPeriods] = periods;
    builder[name].values[Metric::kCpuThrottledPeriods] = share * periods;
  }
  void Minutes(int64_t minutes) { builder.TickFor(minutes * kMinuteMs, kStepMs); }
  // By 4 MiB a minute, from where it is.
  void Grow(const std::string& name, Metric part, int64_t minutes) {
    for (int64_t step = 0; step < 4 * minutes; ++step) {
      for (const Metric metric : {Metric::kMemory, part}) builder[name].values[metric] += kMiB;
      builder.Tick(kStepMs);
    }
  }
  void StartWithHeap(const std::string& name, double mib) {
    StartLimited(name).values = {{Metric::kMemory, mib * kMiB}, {Metric::kMemoryAnon, mib * kMiB}};
  }
  std::vector<Alert> Fired(const std::vector<std::string>& rules = {}, int64_t later_ms = 0) {
    Fleet fleet = FleetOf({folder.path()});
    AlertScan scan(AlertRules(rules), {});
    scan.Advance(fleet, {kTestEpochMs, fleet.newest_ms()});
    return scan.Alerts(kTestEpochMs, fleet.newest_ms() + later_ms);
  }
  std::string Sentence() { return DescribeAlert(Fired().at(0), ""); }

  TempDir folder;
  std::string file = folder / "a.db";
  HistoryBuilder builder{file};
};

TEST_F(Alerts, ALeakIsAnnouncedWithItsTimeLeftWhichStatusShowsToo) {
  StartWithHeap("web", 600);
  Grow("web", Metric::kMemoryAnon, 75);
  EXPECT_THAT(InBrief(Fired()), ElementsAre("memory_limit_soon web 50 firing"));
  EXPECT_THAT(Sentence(), testing::StartsWith(
                              "web on node1 will reach its memory limit of 1000Mi in about 25m: "));
  EXPECT_NEAR(HeadroomJson({"status", "--db", file})["containers"][0]["memory_time_left_s"], 1500,
              30);
  EXPECT_THAT(RunProcess(Headroom({"status", "--db", file})).out, HasSubstr("full in 25m"));

  Grow("web", Metric::kMemoryAnon, 24);
  builder.TickWithOomKill("web", true);
  Minutes(15);
  const std::vector<Alert> alerts = Fired();
  ASSERT_THAT(InBrief(alerts), ElementsAre("memory_limit_soon web 50 99", "oom_kill web 99 109"));
  EXPECT_EQ(
      DescribeAlert(alerts[1], ""),
      "web on node1 was hit by the OOM killer: 1 kill at its own limit of 1000Mi; the victim was "
      "worker (pid 42, 100Mi)."
      " Run `headroom why " +
          alerts[1].container.identity.container_id + "`.");
}

TEST_F(Alerts, CacheIsNotCountedAndTmpfsIs) {
  StartWithHeap("reader", 600);
  Grow("reader", Metric::kMemoryFile, 90);
  StartWithHeap("writer", 600);
  Grow("writer", Metric::kMemoryShmem, 60);
  EXPECT_THAT(InBrief(Fired()), ElementsAre(testing::StartsWith("memory_limit_soon writer")));
}

TEST_F(Alerts, AHigherLimitOrFreedMemoryResolvesALeakAtOnce) {
  for (const char* name : {"raised", "freed"}) {
    StartWithHeap(name, 700);
    Grow(name, Metric::kMemoryAnon, 60);
  }
  builder["raised"].limits.memory_bytes = Limit::Own(4 * kGiB);
  builder["freed"].values = {{Metric::kMemory, 300 * kMiB}, {Metric::kMemoryAnon, 300 * kMiB}};
  Minutes(1);
  EXPECT_THAT(InBrief(Fired()),
              ElementsAre(testing::Not(HasSubstr("firing")), testing::EndsWith(" 120")));
}

TEST_F(Alerts, ThrottlingMustLastAndAShortPauseIsNoNewAlert) {
  StartLimited("api");
  StartLimited("idle");
  Throttle("idle", 0.5, 2);
  for (const auto& [share, minutes] :
       {std::pair(0.0, 10), {0.6, 1}, {0, 9}, {0.6, 10}, {0, 3}, {0.6, 7}, {0, 20}}) {
    Throttle("api", share);
    Minutes(minutes);
  }
  EXPECT_THAT(InBrief(Fired()), ElementsAre("throttled api 22 45"));
  EXPECT_EQ(Sentence(),
            "api on node1 was throttled in 60% of its CPU periods over 5m, at a CPU limit of 1.");
}

TEST_F(Alerts, PressureTasksAndRefusedForks) {
  StartLimited("stalled").values[Metric::kMemoryPressure] = 0.3;
  StartLimited("crowded").values[Metric::kPids] = 79;
  StartLimited("bursty").values[Metric::kPids] = 3;
  Minutes(2);
  builder["crowded"].values[Metric::kPids] = 85;
  Minutes(1);
  builder["bursty"].values[Metric::kForksRefused] = 2;
  Minutes(1);
  builder["bursty"].values[Metric::kForksRefused] = 0;
  Minutes(6);
  const std::vector<Alert> alerts = Fired();
  ASSERT_THAT(InBrief(alerts),
              ElementsAre("memory_pressure stalled 1 firing", "pids_limit_soon crowded 2 firing",
                          "pids_limit_soon bursty 3 9"));
  EXPECT_THAT(DescribeAlert(alerts[2], ""),
              HasSubstr("3 tasks of a limit of 100, and the kernel has refused it 8 forks"));
}

TEST_F(Alerts, ALoopOfKillsIsOneAlertOfEachKindAndJobsThatSucceedAreNone) {
  for (int run = 0; run < 6; ++run) {
    for (const char* name : {"web", "cron", "stopped", "unit"}) StartLimited(name);
    if (run % 2 == 0) StartLimited("timer");
    Minutes(1);
    builder["cron"].ending = Ending{0};
    builder["stopped"].ending = Ending{143};
    builder.Stop("unit");
    builder.Stop("timer");
    builder.TickWithOomKill("web", true);
  }
  Minutes(20);
  const std::vector<Alert> alerts = Fired();
  ASSERT_THAT(InBrief(alerts),
              ElementsAre("oom_kill web 1 16", "crash_loop unit 3 21", "crash_loop web 3 21"));
  EXPECT_THAT(DescribeAlert(alerts[0], ""), HasSubstr("was hit by the OOM killer 6 times in 5m"));
  EXPECT_EQ(DescribeAlert(alerts[1], ""),
            "unit on node1 ended 6 times in 5m. The last time: exit code unknown.");
}

TEST_F(Alerts, ANodeThatFillsUpOrIsFull) {
  for (int minute = 0; minute < 60; ++minute) {
    builder.node_memory_bytes = (20 + (minute / 7.0)) * kGiB;
    builder.Tick(kMinuteMs);
  }
  EXPECT_THAT(Sentence(),
              testing::StartsWith("Node node1 will fill its memory of 32Gi in about 25m"));
  builder.node_memory_bytes = 8 * kGiB;
  Minutes(10);
  builder.node_memory_bytes = 31 * kGiB;
  Minutes(2);
  EXPECT_EQ(DescribeAlert(Fired().at(1), ""),
            "Node node1 is nearly out of memory: 31Gi of 32Gi is in use.");
}

TEST_F(Alerts, ARecorderThatWasOrIsAway) {
  Minutes(5);
  builder.clock.Advance(30 * kSecondMs);
  Minutes(5);
  builder.clock.Advance(20 * kMinuteMs);
  Minutes(5);
  EXPECT_THAT(InBrief(Fired()), ElementsAre("recorder_stopped node1 11 30"));
  EXPECT_THAT(InBrief(Fired({}, kHourMs)),
              ElementsAre("recorder_stopped node1 11 30", "recorder_stopped node1 36 firing"));
  EXPECT_THAT(Fired({"recorder_stopped for=2h where node=node*"}, kHourMs), IsEmpty());
}

TEST_F(Alerts, RulesGoByNameOrLabelAndTheLaterWins) {
  for (const auto& [name, team] :
       {std::pair("api", "shop"), {"batch-1", "data"}, {"batch-2", "big data"}}) {
    StartLimited(name, {{"team", team}});
    Throttle(name, 0.2);
  }
  Minutes(10);
  EXPECT_THAT(Fired(), IsEmpty());
  EXPECT_THAT(
      InBrief(Fired({"throttled above=10% for=2m", "all off where name=batch-*",
                     R"(Throttled on where team="big data")"})),
      testing::UnorderedElementsAre("throttled api 2 firing", "throttled batch-2 2 firing"));
}

TEST(AlertRules, AMistakeIsNamed) {
  for (const auto& [rule, cause] :
       {std::pair("", "must begin with all or a kind"),
        {"throtled off", "must begin with all or a kind"},
        {"throttled", "changes nothing"},
        {"throttled above=0.5", "needs a percentage"},
        {"throttled above=101%", "needs a percentage"},
        {"throttled for=2d", "from 1s to 1d"},
        {"throttled count=3", "takes only on, off, above=PERCENT%, for=DURATION,"},
        {"throttled off name=web", "`where KEY=VALUE`"},
        {"all above=90%", "takes only on, off,"},
        {"crash_loop count=1.5", "whole number"},
        {"throttled off where", "needs KEY=VALUE"},
        {"throttled off where web", "must end in KEY=VALUE"}}) {
    const std::vector<std::string> rules{rule};
    EXPECT_THAT([&] { AlertRules{rules}; }, testing::ThrowsMessage<UsageError>(HasSubstr(cause)))
        << rule;
  }
}

TEST_F(Alerts, LastMonthIsJudgedFromItsRollups) {
  builder.store().SetPolicy({.raw_ms = kHourMs, .packed_ms = 0});
  StartWithHeap("web", 600);
  Throttle("web", 0.5);
  Grow("web", Metric::kMemoryAnon, 99);
  builder.TickWithOomKill("web", true);
  builder.TickFor(kDayMs, 5 * kMinuteMs);
  ASSERT_EQ(Sqlite(file, "SELECT count(*) FROM samples"), "0");
  EXPECT_THAT(InBrief(Fired()), ElementsAre("throttled web 5 99", "memory_limit_soon web 50 99",
                                            "oom_kill web 99 109"));
}

TEST_F(Alerts, ALeakIsFollowedFromOneFileOfANodeIntoTheNext) {
  StartWithHeap("web", 600);
  Grow("web", Metric::kMemoryAnon, 40);
  HistoryBuilder next(folder / "b.db");
  next.clock = builder.clock;
  next.Start("web") = builder["web"];
  for (int step = 0; step < 4 * 35; ++step) {
    for (const Metric metric : {Metric::kMemory, Metric::kMemoryAnon})
      next["web"].values[metric] += kMiB;
    next.Tick(kStepMs);
  }
  EXPECT_THAT(InBrief(Fired()), ElementsAre("memory_limit_soon web 50 firing"));
}

class FollowedAlerts : public Alerts, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, FollowedAlerts, testing::Range(0, 3));

// Three ways to the same answer: a follower, a question about one instant, and a replay.
TEST_P(FollowedAlerts, AreFiringWhenAFreshLookAndAReplaySaySo) {
  std::mt19937 random(GetParam());
  const std::array names{"a", "b", "c"};
  for (const char* name : names) StartLimited(name);
  const auto firing = [](const std::vector<Alert>& alerts, int64_t at_ms) {
    std::set<std::string> keys;
    for (const Alert& alert : alerts) {
      if (alert.from_ms <= at_ms && at_ms < alert.until_ms) keys.insert(alert.key());
    }
    return keys;
  };
  AlertScan follower(AlertRules(), {});
  std::map<int64_t, std::set<std::string>> seen;
  for (int round = 0; round < 40; ++round) {
    const int64_t from_ms = builder.clock.now.unix_ms;
    const std::string name = names.at(random() % names.size());
    Throttle(name, random() % 2 == 0 ? 0.9 : 0);
    builder[name].values[Metric::kPids] = random() % 3 == 0 ? 90 : 5;
    builder[name].values[Metric::kMemoryPressure] = random() % 3 == 0 ? 0.9 : 0;
    Minutes(1 + static_cast<int64_t>(random() % 3));
    if (random() % 3 == 0) {
      builder.TickWithOomKill(name, true);
      StartLimited(name);
    }
    builder.Tick(kStepMs);
    Fleet fleet = FleetOf({file});
    const int64_t now_ms = fleet.newest_ms();
    follower.Advance(fleet, {from_ms, now_ms});
    seen[now_ms] = firing(follower.Alerts(from_ms, now_ms), now_ms);
    AlertScan fresh(AlertRules(), {});
    fresh.Advance(fleet, {now_ms, now_ms});
    EXPECT_EQ(firing(fresh.Alerts(now_ms, now_ms), now_ms), seen[now_ms]) << round;
  }
  const std::vector<Alert> replayed = Fired();
  EXPECT_GT(replayed.size(), 10);
  for (const auto& [at_ms, keys] : seen) EXPECT_EQ(firing(replayed, at_ms), keys) << at_ms;
}

}  // namespace
}  // namespace headroom
