#include "queries/advice/advice.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "queries/advice/policy.h"
#include "tests/queries/advising.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::Optional;

auto AmountNear(double amount, double tolerance) {
  return Optional(testing::DoubleNear(amount, tolerance));
}

TEST_F(Advising, TheMarginGrowsWithTheRootOfTheMeanAndIsSmallForSteadyUse) {
  builder_.capacity.total_memory_bytes = 256 * kGiB;
  Start("steady", 1000 * kMiB);
  Start("huge", 100 * kGiB);
  Start("swinging", 3 * kGiB);
  Hours(7);
  builder_["swinging"].values[Metric::kMemory] = 11 * kGiB;
  Hours(1);
  EXPECT_EQ(Size("steady").memory_limit_bytes, 1150 * kMiB);
  EXPECT_EQ(Size("steady").memory_request_bytes, 1000 * kMiB);
  EXPECT_EQ(Size("huge").memory_limit_bytes, 110 * kGiB);
  EXPECT_EQ(Size("swinging").memory_limit_bytes, 13 * kGiB);
  EXPECT_EQ(Size("steady").cpu_request_cores, 0.375);
  EXPECT_EQ(Size("steady").reason,
            "memory peaked at 1000Mi, plus a margin of 150Mi; CPU p80 was 250m");
}

TEST_F(Advising, ALimitThatSufficedIsNotRaisedButOneThatWasPassedIs) {
  Start("fits", 1000 * kMiB).limits.memory_bytes = Limit::Own(kGiB);
  Start("passes", 1000 * kMiB).limits.memory_bytes = Limit::Own(900 * kMiB);
  Start("shares", 1000 * kMiB).limits.memory_bytes = {LimitState::kInherited, kGiB, {}, "pod"};
  Hours(4);
  EXPECT_EQ(Size("fits").memory_limit_bytes, kGiB);
  EXPECT_EQ(Size("passes").memory_limit_bytes, 1150 * kMiB);
  EXPECT_EQ(Size("shares").memory_limit_bytes, 1150 * kMiB);
}

TEST_F(Advising, AFewMinutesAreTooLittleDataHoweverManyReplicasThereAre) {
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) Start(name, kGiB, 1, "web");
  builder_.TickFor(40 * kMinuteMs, 10 * kMinuteMs);
  for (const AdvicePolicy policy : kAdvicePolicies) {
    const WorkloadAdvice advice = Advise("web", policy);
    EXPECT_FALSE(advice.advised.memory_limit_bytes || advice.advised.memory_request_bytes ||
                 advice.advised.cpu_request_cores || advice.backtest);
    EXPECT_EQ(advice.advised.reason, "too little data: seen for 40m, and 3h are needed");
  }
}

TEST_F(Advising, UnknownMemoryGetsNoMemoryAdvice) {
  Start("blind", 0).values.erase(Metric::kMemory);
  Hours(6);
  for (const AdvicePolicy policy : kAdvicePolicies) {
    const Sizing sizing = Size("blind", policy);
    EXPECT_FALSE(sizing.memory_limit_bytes || sizing.memory_request_bytes);
    EXPECT_GT(sizing.cpu_request_cores, 0.24);
    EXPECT_THAT(sizing.reason, HasSubstr("too little data on memory"));
  }
}

TEST_F(Advising, OneKillAndFiftyAtOneLimitGiveTheSameLimit) {
  Start("once", 400 * kMiB).limits.memory_bytes = Limit::Own(512 * kMiB);
  Start("often", 400 * kMiB).limits.memory_bytes = Limit::Own(512 * kMiB);
  Hours(4);
  Kill("once", "own");
  for (int kill = 0; kill < 50; ++kill) Kill("often", "own");
  EXPECT_EQ(Advise("often").oom_kills, 50);
  EXPECT_EQ(Size("once").memory_limit_bytes, 768 * kMiB);
  EXPECT_EQ(Size("often").memory_limit_bytes, 768 * kMiB);
  EXPECT_THAT(Size("once").reason, HasSubstr("OOM-killed at 512Mi"));
  EXPECT_EQ(Size("once", AdvicePolicy::kVpa).memory_limit_bytes,
            Size("often", AdvicePolicy::kVpa).memory_limit_bytes);
}

TEST_F(Advising, FollowingTheAdviceAfterACountedKillDoesNotRaiseItAgain) {
  HistoryBuilder::Run& run = Start("app", 400 * kMiB);
  run.limits.memory_bytes = Limit::Own(512 * kMiB);
  Days(4);
  run.values[Metric::kOomKills] = 1;
  Hours(1);
  EXPECT_EQ(Size("app").memory_limit_bytes, 768 * kMiB);
  run.values[Metric::kOomKills] = 0;
  run.limits.memory_bytes = Limit::Own(768 * kMiB);
  Days(2);
  EXPECT_EQ(Size("app").memory_limit_bytes, 768 * kMiB);
}

TEST_F(Advising, ACrashLoopWithNoUsableSampleStillGetsAHigherLimit) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    HistoryBuilder::Run& run = Start("loop", 0);
    run.values.clear();
    run.limits.memory_bytes = Limit::Own(128 * kMiB);
    builder_.Tick();
    run.ending = Ending{137, true};
    builder_.Tick();
  }
  const WorkloadAdvice advice = Advise("loop");
  EXPECT_EQ(advice.advised.memory_limit_bytes, 192 * kMiB);
  EXPECT_FALSE(advice.advised.cpu_request_cores);
  EXPECT_EQ(advice.oom_kills, 3);
  EXPECT_EQ(advice.runs, 3);
  EXPECT_EQ(advice.replicas.size(), 1);
}

TEST_F(Advising, AKillByTheHostIsToldButDoesNotBlameTheLimit) {
  Start("victim", 1000 * kMiB).limits.memory_bytes = Limit::Own(8 * kGiB);
  Hours(4);
  Kill("victim", "host");
  EXPECT_EQ(Size("victim").memory_limit_bytes, 1150 * kMiB);
  EXPECT_THAT(Size("victim").reason, HasSubstr("not at a limit of its own"));
}

TEST_F(Advising, AKillAtAParentsLimitNeverLeadsToACut) {
  Start("victim", 300 * kMiB).limits.memory_bytes = Limit::Own(512 * kMiB);
  Hours(4);
  Kill("victim", "parent");
  EXPECT_EQ(Size("victim").memory_limit_bytes, 512 * kMiB);
}

TEST_F(Advising, AKernelPeakCountsUnlessCacheExplainsIt) {
  Start("spiky", 200 * kMiB)
      .values.insert({{Metric::kMemoryUsage, 224 * kMiB}, {Metric::kMemoryPeak, 1024 * kMiB}});
  Start("cached", 200 * kMiB)
      .values.insert({{Metric::kMemoryUsage, 1024 * kMiB}, {Metric::kMemoryPeak, 1024 * kMiB}});
  Hours(4);
  EXPECT_GT(Size("spiky").memory_limit_bytes, 1024 * kMiB);
  EXPECT_THAT(Size("spiky").reason, HasSubstr("1000Mi between samples (200Mi in them)"));
  EXPECT_EQ(Size("cached").memory_limit_bytes, 230 * kMiB);
  EXPECT_EQ(Advise("cached").memory_peak_bytes, kGiB);
}

TEST_F(Advising, AThrottledWorkloadKeepsItsCpuUntilItsLimitIsRaised) {
  HistoryBuilder::Run& run = Start("bursty", kGiB, 0.04);
  run.limits.cpu_cores = Limit::Own(0.5);
  run.values.insert({{Metric::kCpuPeriods, 1000}, {Metric::kCpuThrottledPeriods, 300}});
  Hours(6);
  EXPECT_EQ(Size("bursty").cpu_request_cores, 0.5);
  EXPECT_EQ(Size("bursty").cpu_limit_cores, 0.75);
  EXPECT_THAT(Size("bursty").reason, HasSubstr("throttled in 30% of periods"));
  run.limits.cpu_cores = Limit::Own(0.75);
  run.values[Metric::kCpuThrottledPeriods] = 0;
  Hours(2);
  EXPECT_EQ(Size("bursty").cpu_request_cores, 0.09);
  EXPECT_FALSE(Size("bursty").cpu_limit_cores);
  EXPECT_THAT(Size("bursty").reason, Not(HasSubstr("throttled")));
}

TEST_F(Advising, RareHeavyWorkIsRequestedAtItsMean) {
  builder_.capacity.total_cpu_cores = 16;
  Start("nightly", kGiB, 0);
  Hours(9);
  builder_["nightly"].values[Metric::kCpu] = 10;
  Hours(1);
  EXPECT_EQ(Size("nightly").cpu_request_cores, 1.25);
}

TEST_F(Advising, RunsAndReplicasAreJoinedAndANameStandsForItsWorkload) {
  Start("web-1", 2000 * kMiB, 0.25, "web");
  Start("other", kGiB);
  Hours(2);
  builder_.Stop("web-1");
  builder_.Stop("other");
  Start("web-2", 1900 * kMiB, 0.25, "web").limits.memory_bytes = Limit::Own(4 * kGiB);
  Start("web-3", 1900 * kMiB, 0.25, "web").limits.memory_bytes = Limit::Own(4 * kGiB);
  Hours(2);
  const WorkloadAdvice advice = Advise("web-3");
  EXPECT_EQ(advice.workload.name, "web");
  EXPECT_EQ(advice.runs, 3);
  EXPECT_EQ(advice.replicas.size(), 2);
  EXPECT_TRUE(advice.running);
  EXPECT_EQ(advice.current.memory_bytes.in_effect, 4 * kGiB);
  EXPECT_EQ(advice.advised.memory_limit_bytes, 2300 * kMiB);
  EXPECT_FALSE(Advise("other").running);
  EXPECT_EQ(AdviseAll().workloads.size(), 2);
}

TEST_F(Advising, ARunInTwoFilesCountsOnce) {
  Start("app", 400 * kMiB).limits.memory_bytes = Limit::Own(512 * kMiB);
  Hours(4);
  Kill("app", "own");
  builder_.Close();
  const WorkloadAdvice alone = Advise("app");
  std::filesystem::copy_file(folder_ / "node1.db", folder_ / "copy.db");
  const WorkloadAdvice twice = Advise("app");
  EXPECT_EQ(twice.runs, 1);
  EXPECT_EQ(twice.oom_kills, 1);
  EXPECT_EQ(twice.covered_ms, alone.covered_ms);
  EXPECT_EQ(twice.advised.reason, alone.advised.reason);
}

TEST_F(Advising, AnOldDayIsAdvisedFromWhatIsLeftOfIt) {
  Start("app", 1000 * kMiB);
  Days(40);
  Fleet fleet = FleetOf({folder_.path()});
  const Advice advice = QueryAdvice(fleet, {kTestEpochMs, kTestEpochMs + kDayMs}, {});
  EXPECT_EQ(advice.workloads.at(0).advised.memory_limit_bytes, 1150 * kMiB);
}

TEST_F(Advising, TheBacktestKnowsNeitherLaterUseNorLaterLimits) {
  HistoryBuilder::Run& run = Start("app", 1000 * kMiB);
  run.limits.memory_bytes = Limit::Own(kGiB);
  Days(6);
  run.limits.memory_bytes = Limit::Own(8 * kGiB);
  Days(2);
  run.values = {{Metric::kMemory, 4 * kGiB}, {Metric::kCpu, 2}};
  Days(1);
  const WorkloadAdvice advice = Advise("app");
  EXPECT_GT(advice.advised.memory_limit_bytes, 4 * kGiB);
  const Backtest backtest = advice.backtest.value_or(Backtest{});
  EXPECT_EQ(backtest.judged, (Window{kTestEpochMs + (6 * kDayMs), kTestEpochMs + (9 * kDayMs)}));
  EXPECT_EQ(backtest.memory_limit_bytes, kGiB);
  EXPECT_EQ(backtest.cpu_request_cores, 0.375);
  EXPECT_EQ(backtest.memory_judged_days, 3);
  EXPECT_EQ(backtest.memory_exceeded_days, 1);
  EXPECT_THAT(backtest.cpu_exceeded_ratio, AmountNear(1.0 / 3, 1e-9));
}

TEST_F(Advising, ASpikeBetweenSamplesExceedsTheBacktestsLimitOnItsDay) {
  HistoryBuilder::Run& run = Start("app", kGiB);
  run.values[Metric::kMemoryPeak] = kGiB;
  Days(7);
  run.values[Metric::kMemoryPeak] = 3 * kGiB;
  Days(2);
  const Backtest backtest = Advise("app").backtest.value_or(Backtest{});
  EXPECT_EQ(backtest.memory_max_bytes, 3 * kGiB);
  EXPECT_EQ(backtest.memory_exceeded_days, 1);
}

TEST_F(Advising, AnOldPeakThatIsFirstSeenLateExceedsNothing) {
  Start("first", kGiB, 1, "db");
  Days(7);
  HistoryBuilder::Run& late = Start("late", kGiB, 1, "db");
  late.identity.started_ms = kTestEpochMs;
  late.values[Metric::kMemoryPeak] = 6 * kGiB;
  Days(2);
  EXPECT_EQ(Advise("first").backtest.value_or(Backtest{}).memory_exceeded_days, 0);
}

TEST_F(Advising, OfReplicasThatDifferTodaysLimitIsTheLargest) {
  Start("large", 7 * kGiB, 1, "db").limits.memory_bytes = Limit::Own(8 * kGiB);
  Hours(1);
  Start("small", kGiB, 1, "db").limits.memory_bytes = Limit::Own(2 * kGiB);
  Hours(11);
  EXPECT_EQ(Advise("large").current.memory_bytes.own, 8 * kGiB);
  Start("free", kGiB, 1, "db").limits.memory_bytes = Limit::Unlimited();
  Hours(1);
  EXPECT_EQ(Advise("large").current.memory_bytes.state, LimitState::kUnlimited);
}

TEST_F(Advising, ALaterKillExceedsTheBacktestsLimitWithoutRaisingIt) {
  Start("app", 1000 * kMiB).limits.memory_bytes = Limit::Own(kGiB);
  Hours(11);
  Kill("app", "own");
  const Backtest backtest = Advise("app").backtest.value_or(Backtest{});
  EXPECT_EQ(backtest.memory_limit_bytes, kGiB);
  EXPECT_EQ(backtest.memory_exceeded_days, 1);
}

TEST_F(Advising, KrrTakesThePeakPlus15PercentAndTheBusiestReplicasP95) {
  Start("leader", 1000 * kMiB, 2, "db");
  Start("idle", 10 * kMiB, 0);
  Hours(1);
  builder_.Stop("leader");
  Start("follower", 500 * kMiB, 0.1, "db");
  Hours(30);
  const Sizing db = Size("db", AdvicePolicy::kKrr);
  EXPECT_EQ(db.memory_limit_bytes, 1150 * kMiB);
  EXPECT_EQ(db.memory_request_bytes, 1150 * kMiB);
  EXPECT_THAT(db.cpu_request_cores, AmountNear(2, 0.02));
  EXPECT_EQ(Size("idle", AdvicePolicy::kKrr).memory_limit_bytes, 100 * kMiB);
  EXPECT_EQ(Size("idle", AdvicePolicy::kKrr).cpu_request_cores, 0.01);
}

TEST_F(Advising, VpaGivesTheTargetsThatItsRulesImply) {
  Start("constant", kGiB, 1);
  Start("idle", 4096, 0);
  HistoryBuilder::Run& burstable = Start("burstable", kGiB);
  burstable.limits.memory_bytes = Limit::Own(4 * kGiB);
  burstable.limits.requests.memory_bytes = 2 * kGiB;
  Days(2);
  const Sizing constant = Size("constant", AdvicePolicy::kVpa);
  EXPECT_EQ(constant.cpu_request_cores, 1.169);
  EXPECT_THAT(constant.memory_request_bytes, AmountNear(1'238'660'000, 1000));
  EXPECT_EQ(constant.memory_limit_bytes, constant.memory_request_bytes);
  EXPECT_THAT(Size("burstable", AdvicePolicy::kVpa).memory_limit_bytes,
              AmountNear(2 * 1'238'660'000.0, 2000));
  EXPECT_NEAR(VpaTarget(0, 0.01), 0.0115, 1e-9);
  EXPECT_NEAR(VpaTarget(0, 1e7), 11.5e6, 1);
  EXPECT_EQ(Size("idle", AdvicePolicy::kVpa).memory_request_bytes, 250 * kMiB);
  EXPECT_EQ(Size("idle", AdvicePolicy::kVpa).cpu_request_cores, 0.025);
}

TEST_F(Advising, VpaForgetsAWeeklyJobThatOurPolicyRemembers) {
  Start("weekly", 8 * kGiB);
  Days(1);
  builder_["weekly"].values[Metric::kMemory] = kGiB;
  Days(6);
  EXPECT_THAT(Size("weekly", AdvicePolicy::kVpa).memory_limit_bytes,
              AmountNear(1'238'660'000, 1000));
  EXPECT_GT(Size("weekly").memory_limit_bytes, 8 * kGiB);
}

TEST_F(Advising, VpaAnswersAKillWithASampleAboveTheRequest) {
  Start("app", 700 * kMiB).limits.memory_bytes = Limit::Own(kGiB);
  Hours(4);
  Kill("app", "own");
  EXPECT_THAT(Size("app", AdvicePolicy::kVpa).memory_request_bytes,
              AmountNear(VpaTarget(1.2 * kGiB, 1e7), 1));
}

}  // namespace
}  // namespace headroom
