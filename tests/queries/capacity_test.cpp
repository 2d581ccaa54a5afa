#include "queries/capacity/capacity.h"

#include <gtest/gtest.h>

#include <cmath>

#include "queries/ledger.h"
#include "schema/model/quantity.h"
#include "tests/queries/planning.h"

namespace headroom {
namespace {

double WastedGibHours(const CapacityLine& line) {
  return line.spend.memory.wasted_hours.value_or(NAN);
}

TEST_F(Planning, ANodeOffersTheCoresThatKubernetesMayAllocate) {
  builder.capacity.total_vcores = 7.5;
  builder.Start("web");
  PassHours(1);
  EXPECT_EQ(Report().outlook.cpu.commitment.capacity, 8) << "YARN's vcores are only a scale";
  builder.capacity.vcore_is_core = true;
  PassHours(1);
  EXPECT_EQ(Report().outlook.cpu.commitment.capacity, 7.5);
}

TEST_F(Planning, WasteIsAllocatedLessUsedAndAgreesWithTheLedger) {
  StartSized("web", 4, 1, {{"team", "a"}}).limits.requests.cpu_cores = 2;
  builder.Start("unlimited", {{"team", "b"}});
  builder.TickFor(30 * kHourMs + 30 * kMinuteMs, 30 * kMinuteMs);
  builder["web"].limits.memory_bytes = Limit::Own(2 * kGiB);
  builder.TickFor(29 * kHourMs + 30 * kMinuteMs, 30 * kMinuteMs);
  const CapacityReport report = Report({.by = "team", .prices = {0.01, 0.1}});
  Fleet fleet = FleetOf({folder.path()});
  const Charge charge = QueryLedger(fleet, report.plan.window, {}, "").total.charge;

  EXPECT_EQ(report.grid.step_ms, kHourMs);
  EXPECT_NEAR(WastedGibHours(report.total), 3 * 30.5 + 29.5, 1e-6);
  EXPECT_NEAR(report.total.spend.memory.allocated_hours.value_or(0), charge.allocated_gib_hours,
              1e-6);
  EXPECT_NEAR(report.total.spend.cpu.used_hours.value_or(0), charge.used_core_hours.value_or(-1),
              1e-6);
  EXPECT_NEAR(report.total.wasted_cost.value_or(0), 1.21 + 1.5 * 60 * 0.1, 1e-6);
  ASSERT_EQ(report.groups.size(), 2);
  EXPECT_EQ(report.groups[1].key, "b");
  EXPECT_EQ(report.groups[1].spend.memory.wasted_hours, std::nullopt);
  EXPECT_NEAR(report.coverage, 60.0 / 720, 1e-9);
}

TEST_F(Planning, TimeWithUnknownUseIsNotWaste) {
  StartSized("web", 4, 1);
  PassHours(2);
  builder["web"].values.erase(Metric::kMemory);
  PassHours(2);
  EXPECT_NEAR(WastedGibHours(Report().total), 6, 1e-6);
}

TEST_F(Planning, NestedTreesAndCopiedFilesCountOnce) {
  HistoryBuilder copy(folder / "a copy.db");
  const std::string parent_id = StartSized("pod", 4, 1).identity.container_id;
  StartSized("tree", 2, 1).identity.parent_id = parent_id;
  copy.Start("pod") = builder["pod"];
  copy.TickFor(90 * kMinuteMs, 10 * kMinuteMs);
  PassHours(3);
  const CapacityReport report = Report();
  EXPECT_NEAR(WastedGibHours(report.total), 9, 1e-6);
  EXPECT_EQ(report.total.running, 1);
  EXPECT_EQ(report.outlook.memory.commitment.allocated, 4 * kGiB);
  EXPECT_EQ(std::ranges::max(report.outlook.memory.containers.used), kGiB);
  EXPECT_NEAR(WastedGibHours(Report({}, {.filters = {{"name", "tree"}}}).total), 3, 1e-6);
}

TEST_F(Planning, AnOlderCopyDoesNotHideHowARunEnded) {
  HistoryBuilder copy(folder / "a copy.db");
  copy.Start("web") = builder.Start("web");
  copy.Tick();
  builder.TickFor(kMinuteMs);
  builder["web"].ending = {.exit_code = 137, .oom_killed = true};
  builder.TickFor(kMinuteMs);
  const CapacityReport report = Report();
  EXPECT_EQ(report.risks.at(0).oom_kills, 1);
  EXPECT_EQ(report.total.running, 0);
}

TEST_F(Planning, ANodesPeakIsExactAndAGroupsIsBounded) {
  StartSized("a", 8, 1, {{"team", "x"}});
  StartSized("b", 8, 1, {{"team", "x"}});
  builder.TickFor(50 * kHourMs, kHourMs);
  for (const char* name : {"a", "b"}) {
    builder[name].values[Metric::kMemory] = 5 * kGiB;
    builder.Tick(15 * kMinuteMs);
    builder[name].values[Metric::kMemory] = kGiB;
    builder.Tick(15 * kMinuteMs);
  }
  builder.Tick(kHourMs);
  const CapacityReport report = Report({.by = "team"});
  EXPECT_TRUE(report.total.peak.memory.exact);
  EXPECT_EQ(report.total.peak.memory.amount, 6 * kGiB);
  const Peak& team = report.groups.at(0).peak.memory;
  EXPECT_FALSE(team.exact);
  EXPECT_EQ(team.amount, 4 * kGiB);
  EXPECT_EQ(team.upper_bound, 10 * kGiB);
  EXPECT_FALSE(Report({}, {.filters = {{"name", "a"}}}).total.peak.memory.exact);
}

TEST_F(Planning, ASharedLimitCountsOnceInOvercommit) {
  for (const char* name : {"a", "b"}) {
    builder.Start(name).limits.memory_bytes = {LimitState::kInherited, 10 * kGiB, {}, "/pod"};
  }
  StartSized("c", 2, 1).identity.cgroup = "/pod/c";
  StartSized("d", 40, 1);
  builder.Start("e");
  builder.TickFor(kMinuteMs);
  const Commitment memory = Report().outlook.memory.commitment;
  EXPECT_EQ(memory.limits, 50 * kGiB);
  EXPECT_EQ(memory.allocated, 42 * kGiB);
  EXPECT_EQ(memory.capacity, 32 * kGiB);
  EXPECT_EQ(memory.unlimited, 1);
}

TEST_F(Planning, EachKindOfRiskIsFoundAndHealthyContainersAreNot) {
  StartSized("healthy", 4, 1);
  StartSized("tight", 1, 0.95);
  StartSized("leaky", 4, 1);
  builder.Start("killed").values[Metric::kOomKills] = 1;
  builder.Start("throttled").values = {{Metric::kCpuPeriods, 100},
                                       {Metric::kCpuThrottledPeriods, 30}};
  for (int round = 0; round < 12; ++round) {
    builder.Start("crashing");
    builder.Start("scheduled");
    builder.Tick(10 * kMinuteMs);
    builder["killed"].values[Metric::kOomKills] = 0;
    builder["leaky"].values[Metric::kMemory] += 50 * kMiB;
    builder["crashing"].ending = {.exit_code = 1};
    builder["scheduled"].ending = {.exit_code = 0};
    builder.Tick(10 * kMinuteMs);
  }
  const std::vector<Risk> risks = Report().risks;
  std::vector<std::string> names;
  std::ranges::transform(risks, std::back_inserter(names), &Risk::name);
  ASSERT_EQ(names, (std::vector<std::string>{"killed", "crashing", "tight", "leaky", "throttled"}));
  EXPECT_EQ(risks[0].oom_kills, 1);
  EXPECT_EQ(risks[1].restarts, 11);
  EXPECT_NEAR(risks[3].growth.value_or(Risk::Growth{}).bytes_per_day / kMiB, 3600, 100);
  EXPECT_EQ(risks[4].cpu_throttled_ratio, 0.3);
}

TEST_F(Planning, RisksComeInTheOrderToActOnAndPastOnesAreDated) {
  StartSized("raised", 1, 0.99).values[Metric::kOomKills] = 1;
  StartSized("gone", 1, 0.95);
  StartSized("weekly", 1, 0.95);
  StartSized("tight", 1, 0.5);
  StartSized("in five days", 8, 1);
  StartSized("in twenty days", 11, 1);
  for (int step = 0; step < 4 * 28; ++step) {
    builder.Tick(6 * kHourMs);
    builder["raised"].limits.memory_bytes = Limit::Own(4 * kGiB);
    builder["raised"].values[Metric::kOomKills] = 0;
    builder["weekly"].values[Metric::kMemory] = (step == 80 ? 0.95 : 0.5) * kGiB;
    if (step == 40) builder.Stop("gone");
    if (step == 110) builder["tight"].values[Metric::kMemory] = 0.92 * kGiB;
    for (const char* name : {"in five days", "in twenty days"})
      builder[name].values[Metric::kMemory] += 54 * kMiB;
  }
  const std::vector<Risk> risks = Report().risks;
  std::vector<std::string> names;
  std::ranges::transform(risks, std::back_inserter(names), &Risk::name);
  ASSERT_THAT(names, testing::ElementsAre("tight", "in five days", "in twenty days", "weekly",
                                          "gone", "raised"));
  EXPECT_EQ(risks.back().urgency, Risk::Urgency::kPast);
  EXPECT_TRUE(risks.back().is_limit_raised);
  EXPECT_EQ(risks.back().last_ms, kTestEpochMs + (6 * kHourMs));
}

TEST_F(Planning, TimeNearTheCpuLimitIsThatOfTheSamples) {
  HistoryBuilder::Run& run = builder.Start("bursty");
  run.limits.cpu_cores = Limit::Own(2);
  for (int step = 0; step < 3 * 24 * 4; ++step) {
    run.values[Metric::kCpu] = step % 4 == 0 ? 1.95 : 0.1;
    builder.Tick(15 * kMinuteMs);
  }
  EXPECT_EQ(Report().risks.at(0).cpu_pinned_ratio, 0.25);
}

TEST_F(Planning, OnlyWhatASchedulerPlacesIsPackedAndAPodStaysWhole) {
  const auto start = [&](const std::string& name, const std::string& pod, double request_gib) {
    HistoryBuilder::Run& run = builder.Start(name, {{"namespace", "shop"}, {"pod", pod}});
    run.identity.runtime = "kubernetes";
    run.limits.requests.memory_bytes = request_gib * kGiB;
    run.values[Metric::kCpu] = 7;
    return &run;
  };
  start("a", "small", 4);
  start("b", "other", 4);
  start("c", "wide", 5);
  start("d", "wide", 5);
  start("agent", "agent-x", 1)->identity.labels["owner_kind"] = "DaemonSet";
  for (const char* name : {"kubelet.service", "containerd.service"})
    StartSized(name, 6, 5).identity.runtime = "systemd";
  builder.TickFor(kMinuteMs);
  const NodesNeeded needed =
      Report({.node_size = {9 * kGiB, {}}}).nodes_needed.value_or(NodesNeeded{});
  EXPECT_EQ(needed.services, 2);
  EXPECT_EQ(needed.allocated.packing.nodes, 1);
  EXPECT_EQ(needed.allocated.unplaced_containers, 2);
  EXPECT_THAT(needed.allocated.unplaced, testing::ElementsAre("shop/wide"));
  EXPECT_EQ(Report({.node_size = {8 * kGiB, {}}})
                .nodes_needed.value_or(NodesNeeded{})
                .allocated.packing.nodes,
            2);
}

TEST_F(Planning, ANodeThatJoinsLaterIsNotGrowth) {
  HistoryBuilder late(folder / "b.db", "node2");
  late.clock.Advance(8 * kDayMs);
  builder.TickFor(16 * kDayMs, 6 * kHourMs);
  late.TickFor(8 * kDayMs, 6 * kHourMs);
  const CapacityReport report = Report();
  EXPECT_EQ(report.outlook.memory.use_forecast.trend, Forecast::Trend::kNone);
  EXPECT_EQ(report.outlook.memory.use_forecast.ceiling, 64 * kGiB);
}

TEST_F(Planning, ANodeThatTakesAnothersPlaceWithinAStepDoesNotCountBesideIt) {
  HistoryBuilder next(folder / "b.db", "node2");
  builder.Start("web");
  builder.TickFor((2 * kDayMs) + (30 * kMinuteMs), 30 * kMinuteMs);
  next.clock.now = builder.clock.now;
  next.Start("web");
  next.TickFor(kDayMs, 30 * kMinuteMs);
  builder.clock.now = next.clock.now;
  const Outlook memory = Report().outlook.memory;
  EXPECT_EQ(std::ranges::max(memory.containers.used), 100 * kMiB);
  EXPECT_EQ(std::ranges::max(memory.machines), 8 * kGiB);
  EXPECT_EQ(std::ranges::max(memory.capacity), 32 * kGiB);
}

TEST_F(Planning, SamplesThatAreLongerThanAStepFillEachThatTheyCover) {
  builder.Start("web");
  builder.TickFor(kMinuteMs, 3 * kSecondMs);
  builder.TickFor(7 * kSecondMs, 700);
  const CapacityReport report = Report();
  ASSERT_EQ(report.grid.step_ms, 2 * kSecondMs);
  for (size_t step = 0; step < report.grid.steps; ++step) {
    EXPECT_NEAR(report.outlook.memory.containers.used[step].value_or(0), 100 * kMiB, 1) << step;
    EXPECT_NEAR(report.outlook.memory.machines[step].value_or(0), 8 * kGiB, 1) << step;
    EXPECT_EQ(report.outlook.memory.capacity[step], 32 * kGiB) << step;
  }
}

TEST_F(Planning, AWorkloadsPeakStandsBesideItsLargestLimit) {
  StartSized("large", 8, 7).identity.workload = "db";
  PassHours(1);
  StartSized("small", 2, 1).identity.workload = "db";
  PassHours(1);
  EXPECT_EQ(Report().workloads.at(0).limits.memory_bytes.own, 8 * kGiB);
}

TEST_F(Planning, OnlyRunningContainersArePacked) {
  for (const char* name : {"a", "b", "c", "gone"}) StartSized(name, 3, 1);
  builder.TickFor(kMinuteMs);
  builder.Stop("gone");
  builder.TickFor(kMinuteMs);
  const NodesNeeded needed =
      Report({.node_size = {4 * kGiB, {}}}).nodes_needed.value_or(NodesNeeded{});
  EXPECT_EQ(needed.containers, 3);
  EXPECT_EQ(needed.allocated.packing.nodes, 3);
  EXPECT_EQ(needed.node_size.cpu, 8);
}

TEST(NodePacking, HeedsBothResourcesAndLeavesOutWhatFitsNowhere) {
  const Packing packing = Pack({{6, 1}, {6, 1}, {6, 1}, {1, 3}, {1, 3}, {11, 1}}, {10, 4});
  EXPECT_EQ(packing.nodes, 3);
  EXPECT_EQ(packing.too_large, std::vector<size_t>{5});
  EXPECT_EQ(Pack({{6, 1}, {6, 1}, {6, 1}}, {10, 4}).fewest_nodes, 2);
  EXPECT_EQ(Pack(std::vector<Footprint>(30, {1, 0.1}), {{}, 3}).nodes, 1);
}

}  // namespace
}  // namespace headroom
