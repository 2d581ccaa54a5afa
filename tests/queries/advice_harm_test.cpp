#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "queries/capacity/capacity.h"
#include "tests/queries/advising.h"

namespace headroom {
namespace {

using testing::HasSubstr;

// Advice does no harm, on made-up histories.
class AdviceProperty : public Advising, public testing::WithParamInterface<unsigned> {
 protected:
  double Between(double least, double most) {
    return std::uniform_real_distribution(least, most)(random_);
  }
  bool Chance(double ratio) { return Between(0, 1) < ratio; }
  void Step() { builder_.Tick(6 * kHourMs); }

  std::mt19937 random_{GetParam()};
};

TEST_P(AdviceProperty, NoLimitIsBelowAPeakOfTheWindowOrALimitThatKilled) {
  std::map<std::string, double> floors_bytes;
  for (int index = 0; index < 12; ++index) Start(std::to_string(index), kMiB);
  for (int step = 0; step < 120; ++step) {
    std::vector<std::pair<std::string, std::string>> logged_kills;
    for (int index = 0; index < 12; ++index) {
      const std::string name = std::to_string(index);
      HistoryBuilder::Run& run = builder_[name];
      if (step == 0 || Chance(0.1)) {
        run.limits.memory_bytes = Limit::Own(std::round(Between(256, 8192)) * kMiB);
      }
      const double limit_bytes = run.limits.memory_bytes.own.value_or(0);
      const double used_bytes =
          std::round(Chance(0.01) ? Between(0.5, 1) * limit_bytes : Between(50, 200) * kMiB);
      const bool is_killed = Chance(0.006);
      run.values[Metric::kMemory] = used_bytes;
      run.values[Metric::kOomKills] = is_killed ? 1 : 0;
      if (is_killed && index % 3 > 0)
        logged_kills.emplace_back(name, index % 3 == 1 ? "own" : "parent");
      floors_bytes[name] = std::max({floors_bytes[name], used_bytes, is_killed ? limit_bytes : 0});
    }
    Batch batch = builder_.NextBatch(6 * kHourMs);
    for (const auto& [name, whose] : logged_kills) {
      batch.events.push_back(
          {"oom_kill", builder_[name].identity.container_id, {{"kills", 1.0}, {"limit", whose}}});
    }
    builder_.store().Write(batch);
  }
  Fleet fleet = FleetOf({folder_.path()});
  const CapacityReport report =
      QueryCapacity(fleet, {kTestEpochMs, builder_.clock.now.unix_ms}, {}, {});
  ASSERT_EQ(report.workloads.size(), 12);
  for (const CapacityWorkload& each : report.workloads) {
    EXPECT_GE(each.advised.memory_limit_bytes, floors_bytes.at(each.key.name))
        << each.advised.reason;
    EXPECT_LE(each.advised.memory_request_bytes, each.advised.memory_limit_bytes);
  }
}

TEST_P(AdviceProperty, ASteadyRiseStaysWithinTheLimitForAsLongAsItSays) {
  struct Ramp {
    double start_bytes, daily_bytes, calm_days, noise_bytes;
    [[nodiscard]] double At(double day) const {
      return start_bytes + (daily_bytes * std::max(0.0, day - calm_days));
    }
  };
  std::vector<Ramp> ramps;
  for (int index = 0; index < 12; ++index) {
    const double start_bytes = Between(200, 8000) * kMiB;
    const double daily_bytes = start_bytes * Between(0.004, 0.05);
    const bool is_late = index % 3 == 0;
    ramps.push_back({start_bytes, daily_bytes, is_late ? 7.0 : 0,
                     daily_bytes * (is_late ? 0.1 : Between(0, 1.5))});
    Start(std::to_string(index), 0).limits.memory_bytes = Limit::Own(start_bytes * Between(1.8, 4));
  }
  for (int step = 1; step <= 56; ++step) {
    for (size_t index = 0; index < ramps.size(); ++index) {
      builder_[std::to_string(index)].values[Metric::kMemory] =
          ramps[index].At(step / 4.0) - Between(0, ramps[index].noise_bytes);
    }
    Step();
  }
  for (size_t index = 0; index < ramps.size(); ++index) {
    const Sizing sizing = Size(std::to_string(index));
    const double days = static_cast<double>(sizing.holds_for_ms.value_or(0)) / kDayMs;
    EXPECT_GE(days, 12) << sizing.reason;
    EXPECT_GT(sizing.memory_limit_bytes, ramps[index].At(14 + days)) << sizing.reason;
  }
}

TEST_P(AdviceProperty, UseThatCannotBeTrueGivesNoNumberAndSaysWhy) {
  Start("over its limit", kGiB).limits.memory_bytes = Limit::Own(2 * kGiB);
  Start("over its node", kGiB);
  Start("in the wrong unit", std::round(Between(0, 4000)));
  Start("over its quota", kGiB, Between(2, 6)).limits.cpu_cores = Limit::Own(1);
  const int glitch = static_cast<int>(Between(0, 20));
  for (int step = 0; step < 20; ++step) {
    builder_["over its limit"].values[Metric::kMemory] =
        step == glitch ? Between(4, 20) * kGiB : kGiB;
    builder_["over its node"].values[Metric::kMemory] =
        step == glitch ? Between(50, 900) * kGiB : kGiB;
    Step();
  }
  for (const WorkloadAdvice& each : AdviseAll().workloads) {
    const bool is_of_cpu = each.workload.name == "over its quota";
    EXPECT_EQ(each.advised.memory_limit_bytes.has_value(), is_of_cpu) << each.workload.name;
    EXPECT_NE(each.advised.cpu_request_cores.has_value(), is_of_cpu) << each.workload.name;
    EXPECT_THAT(each.advised.reason, HasSubstr("cannot be true"));
  }
}

TEST_P(AdviceProperty, AShortJobIsAdvisedFromItsThirdRunAndCoversThemAll) {
  const bool has_exit_codes = Chance(0.5);
  double peak_bytes = 0;
  for (int night = 1; night <= 5; ++night) {
    const double used_bytes = std::round(Between(100, 900)) * kMiB;
    peak_bytes = std::max(peak_bytes, used_bytes);
    Start("nightly", used_bytes);
    builder_.TickFor(static_cast<int64_t>(Between(2, 9)) * kMinuteMs, kMinuteMs);
    builder_["nightly"].ending = has_exit_codes ? Ending{0} : Ending{};
    builder_.Tick(kMinuteMs);
    builder_.Tick(kDayMs);
    const Sizing sizing = Size("nightly");
    EXPECT_EQ(sizing.memory_limit_bytes > peak_bytes, night >= 3) << sizing.reason;
    EXPECT_EQ(sizing.has_numbers(), night >= 3) << sizing.reason;
  }
}

TEST_P(AdviceProperty, NamesakesOfTwoTeamsGetTheAdviceThatEachGetsAlone) {
  const std::string key = std::array{"team", "namespace", "cluster"}[GetParam() % 3];
  for (const char* value : {"a", "b"}) Start(value, 0, 0, "web").identity.labels[key] = value;
  for (int step = 0; step < 20; ++step) {
    builder_["a"].values = {{Metric::kMemory, Between(1, 2) * kGiB}, {Metric::kCpu, Between(0, 1)}};
    builder_["b"].values = {{Metric::kMemory, Between(8, 9) * kGiB}, {Metric::kCpu, Between(3, 4)}};
    Step();
  }
  const Advice both = AdviseAll();
  ASSERT_EQ(both.workloads.size(), 2);
  for (const WorkloadAdvice& each : both.workloads) {
    const std::string value = each.replicas.at(0).ValueOf(key);
    const Sizing alone =
        AdviseAll(AdvicePolicy::kHeadroom, {.filters = {{key, value}}}).workloads.at(0).advised;
    EXPECT_EQ(each.workload.Title(), fmt::format("web ({}={})", key, value));
    EXPECT_EQ(each.advised.memory_limit_bytes, alone.memory_limit_bytes);
    EXPECT_EQ(each.advised.cpu_request_cores, alone.cpu_request_cores);
  }
}

TEST_P(AdviceProperty, APodKeepsItsQosClassItsAutoscalersRequestAndItsNodesSize) {
  for (int index = 0; index < 24; ++index) {
    const bool is_guaranteed = index % 2 == 0;
    const double cores = std::round(Between(2, 16)) / 2;
    const double bytes = std::round(Between(200, 4000)) * kMiB;
    HistoryBuilder::Run& run = Start(std::to_string(index), Chance(0.5) ? bytes : bytes / 4,
                                     Chance(0.5) ? cores : cores / 4);
    run.identity.labels = {{"pod", "p"}, {"qos", is_guaranteed ? "Guaranteed" : "Burstable"}};
    if (index % 3 == 0) run.identity.labels["autoscaled"] = "cpu";
    run.limits = {.memory_bytes = Limit::Own(bytes),
                  .cpu_cores = Limit::Own(cores),
                  .requests = {bytes, is_guaranteed ? cores : cores / 2}};
    run.values.insert(
        {{Metric::kCpuPeriods, 100}, {Metric::kCpuThrottledPeriods, Chance(0.5) ? 50 : 0}});
  }
  Hours(4);
  for (const AdvicePolicy policy : kAdvicePolicies) {
    for (const WorkloadAdvice& each : AdviseAll(policy).workloads) {
      const Sizing& advised = each.advised;
      const Container& replica = each.replicas.at(0);
      const std::optional<double> limit_cores =
          std::max(advised.cpu_limit_cores, each.current.cpu_cores.own);
      EXPECT_EQ(advised.memory_limit_bytes == advised.memory_request_bytes &&
                    limit_cores == advised.cpu_request_cores,
                replica.ValueOf("qos") == "Guaranteed")
          << advised.reason;
      EXPECT_LE(advised.cpu_request_cores, limit_cores);
      EXPECT_LE(limit_cores, 8);
      if (replica.ValueOf("autoscaled").empty()) continue;
      EXPECT_EQ(advised.cpu_request_cores, each.current.requests.cpu_cores);
      EXPECT_THAT(advised.reason, HasSubstr("autoscaled"));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AdviceProperty, testing::Range(0U, 4U));

TEST_F(Advising, AGrowingWorkloadIsCutOnlyToWhatLastsNinetyDays) {
  HistoryBuilder::Run& run = Start("db", 7.725 * kGiB);
  run.limits.memory_bytes = Limit::Own(16 * kGiB);
  for (int step = 0; step < 56; ++step) {
    run.values[Metric::kMemory] += 16 * kMiB;
    builder_.Tick(6 * kHourMs);
  }
  const Sizing sizing = Size("db");
  EXPECT_NEAR(sizing.memory_limit_bytes.value_or(0) / kGiB, (8.6 * 1.15) + (90.0 / 16), 0.01);
  EXPECT_EQ(sizing.holds_for_ms, 90 * kDayMs);
  EXPECT_THAT(sizing.reason, HasSubstr("grows by 64Mi a day"));
}

TEST_F(Advising, GrowthIsSeenThroughWeekendsAndASpikeAndInARunThatIsHoursOld) {
  const std::array names{"weekends", "spike", "young"};
  for (int step = 1; step <= 56; ++step) {
    const double bytes = (8 * kGiB) + (step * 50.0 * kMiB);
    for (const char* name : {"weekends", "spike"}) {
      if (step == 1) Start(name, 0).limits.memory_bytes = Limit::Own(24 * kGiB);
    }
    builder_["weekends"].values[Metric::kMemory] = (step - 1) / 4 % 7 >= 5 ? 0.6 * bytes : bytes;
    builder_["spike"].values[Metric::kMemory] = step == 18 ? 13 * kGiB : bytes;
    builder_.Tick(6 * kHourMs);
  }
  HistoryBuilder::Run& young = Start("young", kGiB);
  young.limits.memory_bytes = Limit::Own(24 * kGiB);
  for (int hour = 0; hour < 8; ++hour) {
    young.values[Metric::kMemory] += 100 * kMiB;
    Hours(1);
  }
  for (const char* name : names)
    EXPECT_EQ(Size(name).memory_limit_bytes, 24 * kGiB) << Size(name).reason;
  EXPECT_LE(Size("young").holds_for_ms, 3 * kDayMs);
}

TEST_F(Advising, RequestsFollowALevelThatHasHeldForTwoDays) {
  Start("app", kGiB, 0.25);
  Days(12);
  builder_["app"].values = {{Metric::kMemory, 6 * kGiB}, {Metric::kCpu, 3}};
  Days(2);
  EXPECT_EQ(Size("app").memory_request_bytes, 6 * kGiB);
  EXPECT_GT(Size("app").cpu_request_cores, 3);
}

TEST_F(Advising, AJobThatHasOnlyCrashedGetsNoNumber) {
  Start("job", 100 * kMiB).identity.runtime = "slurm";
  Hours(5);
  builder_["job"].ending = Ending{1};
  Hours(1);
  EXPECT_EQ(Size("job").reason, "too little data: no run has completed");
}

TEST_F(Advising, AStepAfterAReleaseIsNoGrowth) {
  Start("app", 1000 * kMiB);
  Days(7);
  builder_["app"].values[Metric::kMemory] = 2000 * kMiB;
  Days(7);
  EXPECT_FALSE(Size("app").growth_bytes_per_day);
  EXPECT_EQ(Size("app").holds_for_ms, 30 * kDayMs);
}

TEST_F(Advising, AKillAtASharedLimitGivesNoLimit) {
  Start("victim", 300 * kMiB).limits.memory_bytes = {LimitState::kInherited, kGiB, {}, "pod"};
  Hours(4);
  Kill("victim", "parent");
  EXPECT_FALSE(Size("victim").memory_limit_bytes);
  EXPECT_THAT(Size("victim").reason, HasSubstr("shared limit of 1Gi"));
}

TEST_F(Advising, AnHourOfSamplesInTwoWeeksIsTooThin) {
  Start("app", kGiB);
  for (int day = 0; day < 13; ++day) {
    builder_.TickFor(10 * kMinuteMs, 5 * kMinuteMs);
    builder_.clock.Advance(kDayMs);
  }
  EXPECT_FALSE(Size("app").has_numbers());
  EXPECT_THAT(Size("app").reason, HasSubstr("only 2h10m of samples in 12d"));
}

TEST_F(Advising, NeitherACrashLoopNorReplicasThatStopTogetherAreAJob) {
  for (const char* name : {"a", "b", "c", "d"}) Start(name, kGiB, 1, "web");
  for (int attempt = 0; attempt < 8; ++attempt) {
    Start("loop", kMiB);
    builder_.Tick(kMinuteMs);
    builder_["loop"].ending = Ending{};
    builder_.TickFor(5 * kMinuteMs, kMinuteMs);
  }
  for (const char* name : {"a", "b", "c", "d"}) builder_[name].ending = Ending{0};
  builder_.TickFor(2 * kMinuteMs, kMinuteMs);
  EXPECT_FALSE(Size("loop").has_numbers());
  EXPECT_FALSE(Size("web").has_numbers());
}

TEST_F(Advising, ASlurmJobGetsWholeCpusForEachTaskAndNeverMore) {
  const auto submit = [&](const char* name, double cpus, double cores, const char* per_task) {
    HistoryBuilder::Run& run = Start(name, kGiB, cores);
    run.identity.runtime = "slurm";
    run.identity.labels["cpus_per_task"] = per_task;
    run.limits.requests.cpu_cores = cpus;
  };
  submit("serial", 1, 1.02, "1");
  submit("serial on four", 4, 0.99, "4");
  submit("full", 8, 7.99, "8");
  submit("two tasks", 8, 2.5, "4");
  Hours(4);
  EXPECT_EQ(Size("serial").cpu_request_cores, 1);
  EXPECT_EQ(Size("serial on four").cpu_request_cores, 1);
  EXPECT_EQ(Size("full").cpu_request_cores, 8);
  EXPECT_EQ(Size("two tasks").cpu_request_cores, 4);
  EXPECT_EQ(Size("full").memory_request_bytes, Size("full").memory_limit_bytes);
}

}  // namespace

}  // namespace headroom
