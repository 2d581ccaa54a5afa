#include "queries/ledger.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/history_builder.h"
#include "tests/support/process.h"
#include "tests/support/query_helpers.h"

namespace headroom {
namespace {

// The placement scenarios of Hadoop's TestPlacementProcessor: each node has a vcore per 1024 MB,
// and each container one vcore.
struct Placement {
  std::string name;
  std::vector<int> nodes_mib;
  std::vector<int> containers_mib;  // The application master too.
  int available_mib, available_vcores, allocated_mib, allocated_vcores;
};
void PrintTo(const Placement& placement, std::ostream* out) { *out << placement.name; }

class YarnPlacement : public testing::TestWithParam<Placement> {};

TEST_P(YarnPlacement, AllocationsOverNodeFilesMatchTheQueueMetrics) {
  const Placement& placement = GetParam();
  const TempDir folder;
  const size_t nodes = placement.nodes_mib.size();
  for (size_t node = 0; node < nodes; ++node) {
    HistoryBuilder builder(folder / fmt::format("node{}.db", node), fmt::format("node{}", node));
    builder.capacity.allocatable_memory_bytes = placement.nodes_mib[node] * kMiB;
    builder.capacity.total_vcores = placement.nodes_mib[node] / 1024;
    for (size_t index = node; index < placement.containers_mib.size(); index += nodes) {
      builder.Start(fmt::format("container_{}", index)).limits.requests = {
          .memory_bytes = placement.containers_mib[index] * kMiB, .vcores = 1};
    }
    builder.Tick();
  }
  const Json total = HeadroomJson({"allocations", "--db", folder.path()})["total"];
  EXPECT_EQ(total["available_memory_bytes"], placement.available_mib * kMiB);
  EXPECT_EQ(total["available_vcores"], placement.available_vcores);
  EXPECT_EQ(total["allocated_memory_bytes"], placement.allocated_mib * kMiB);
  EXPECT_EQ(total["allocated_vcores"], placement.allocated_vcores);
  EXPECT_EQ(total["allocated_containers"], placement.containers_mib.size());
}

TEST(LedgerWaste, TimeWithoutSamplesIsChargedButIsNoWaste) {
  const TempDir folder;
  HistoryBuilder builder(folder / "a.db");
  HistoryBuilder::Run& web = builder.Start("web");
  web.limits.requests = {.memory_bytes = 2 * kGiB, .vcores = 2};
  web.values = {{Metric::kCpu, 0.5}, {Metric::kMemory, kGiB}};
  builder.TickFor(4 * kHourMs, kHourMs);
  web.values.clear();
  builder.TickFor(6 * kHourMs, kHourMs);
  const Json total = HeadroomJson({"allocations", "--db", folder / "a.db", "--window", "10h",
                                   "--price-gib-hour", "1", "--price-core-hour", "100"})["total"];
  EXPECT_EQ(total["allocated_cost"], 2020);
  EXPECT_EQ(total["used_cost"], 204);
  EXPECT_EQ(total["wasted_cost"], 604);
}

std::vector<int> Times(size_t count, int mib) {
  std::vector<int> sizes_mib(count, mib);
  return sizes_mib;
}

INSTANTIATE_TEST_SUITE_P(
    Hadoop, YarnPlacement,
    testing::Values(
        Placement{"AntiAffinity", Times(4, 4096), Times(5, 1024), 11264, 11, 5120, 5},
        Placement{"MutualAntiAffinity", Times(5, 4096), Times(6, 1024), 14336, 14, 6144, 6},
        Placement{"Cardinality", Times(4, 8192), Times(9, 1024), 23552, 23, 9216, 9},
        Placement{"Affinity", Times(4, 8192), Times(6, 1024), 26624, 26, 6144, 6},
        Placement{"Complex", Times(4, 4096), Times(7, 1024), 9216, 9, 7168, 7},
        Placement{"SchedulerRejection", Times(4, 4096), Times(4, 1024), 12288, 12, 4096, 4},
        Placement{"NodeCapacityRejection", Times(4, 4096), Times(4, 1024), 12288, 12, 4096, 4},
        Placement{"RePlacement",
                  {4096, 4096, 4096, 4096, 8192},
                  {1024, 1024, 1024, 1024, 5120},
                  15360,
                  19,
                  9216,
                  5},
        Placement{"PlacementRejection", Times(4, 4096), Times(5, 1024), 11264, 11, 5120, 5}));

class LedgerQuery : public testing::Test {
 protected:
  HistoryBuilder::Run& Grant(const std::string& name, int64_t gib, double cores,
                             const Labels& labels = {}) {
    HistoryBuilder::Run& run = builder.Start(name, labels);
    run.limits = {.memory_bytes = Limit::Own(static_cast<double>(gib * kGiB)),
                  .cpu_cores = Limit::Own(cores)};
    return run;
  }
  Ledger Between(int64_t from_ms, int64_t to_ms, const std::string& by = "",
                 const Selection& selection = {}) {
    Fleet fleet = FleetOf({folder.path()});
    return QueryLedger(fleet, {kTestEpochMs + from_ms, kTestEpochMs + to_ms}, selection, by);
  }
  Ledger At(int64_t at_ms, const std::string& by = "", const Selection& selection = {}) {
    return Between(at_ms, at_ms, by, selection);
  }

  TempDir folder;
  HistoryBuilder builder{folder / "node1.db"};
};

TEST_F(LedgerQuery, RequestBeatsOwnLimitAndAnInheritedOneIsNotAnAllocation) {
  Grant("requested", 8, 4).limits.requests = {.memory_bytes = kGiB, .cpu_cores = 0.25};
  Grant("limited", 2, 1.5);
  builder.Start("sheltered").limits.memory_bytes = {LimitState::kInherited, 16 * kGiB, {}, "/pod"};
  builder.Tick();
  const LedgerLine total = At(5000).total;
  EXPECT_EQ(total.allocated.memory_bytes, 3 * kGiB);
  EXPECT_EQ(total.allocated.vcores, 1.75);
  EXPECT_EQ(total.available_vcores, 6.25);
  EXPECT_EQ(Sqlite(folder / "node1.db",
                   "select group_concat(allocation_basis), sum(allocated_vcores) from limits"),
            "limit,request,none|1.75");
}

TEST_F(LedgerQuery, OpportunisticCountApartAndAvailableMayBeNegative) {
  Grant("big", 40, 1);
  Grant("spare", 4, 1).limits.requests.opportunistic = true;
  builder.Tick();
  const LedgerLine total = At(5000).total;
  EXPECT_EQ(total.available_memory_bytes, -8 * kGiB);
  EXPECT_EQ(total.allocated.containers, 1);
  EXPECT_EQ(total.opportunistic.memory_bytes, 4 * kGiB);
}

TEST_F(LedgerQuery, FollowsResizesAndExitsAtAnyInstantAfterRawDataIsGone) {
  builder.store().SetPolicy({.raw_ms = kMinuteMs, .packed_ms = 0});
  Grant("web", 1, 1);
  builder.TickFor(kMinuteMs);
  builder["web"].limits.memory_bytes = Limit::Own(2 * kGiB);
  builder.TickFor(kMinuteMs);
  builder.Stop("web");
  builder.TickFor(kHourMs, kMinuteMs);
  EXPECT_EQ(At(kMinuteMs).total.allocated.memory_bytes, kGiB);
  EXPECT_EQ(At(kMinuteMs + 1).total.allocated.memory_bytes, 2 * kGiB);
  EXPECT_EQ(At(2 * kMinuteMs + 1).total.available_memory_bytes, 32 * kGiB);
}

TEST_F(LedgerQuery, NodeThatWasNotSampledIsUnknownRatherThanEmpty) {
  Grant("web", 1, 1);
  builder.TickFor(kHourMs, kMinuteMs);
  builder.clock.Advance(kHourMs);
  builder.TickFor(kHourMs, kMinuteMs);
  const Ledger during_outage = At(90 * kMinuteMs);
  EXPECT_FALSE(during_outage.total.known);
  EXPECT_EQ(during_outage.total.available_memory_bytes, std::nullopt);
  const Ledger whole = Between(0, 3 * kHourMs);
  EXPECT_DOUBLE_EQ(whole.total.charge.allocated_gib_hours, 2);
  EXPECT_DOUBLE_EQ(whole.nodes.at(0).coverage, 2.0 / 3);
}

TEST_F(LedgerQuery, ParentQueuesIncludeTheirChildren) {
  Grant("a", 1, 1, {{"queue", "root.etl.night"}});
  Grant("b", 2, 1, {{"queue", "root.etl-old"}});
  Grant("c", 4, 1, {{"queue", "root.etl.day"}});
  Grant("d", 8, 1);
  builder.Tick();
  std::string lines;
  for (const LedgerLine& line : At(5000, "queue").groups) {
    lines += fmt::format("{}{}={} ", line.key, line.subtotal ? "*" : "",
                         line.allocated.memory_bytes / kGiB);
  }
  EXPECT_EQ(lines, "root*=7 root.etl*=5 root.etl.day=4 root.etl.night=1 root.etl-old=2 =8 ");
  EXPECT_EQ(At(5000, "", {.filters = {{"queue", "root.etl"}}}).total.allocated.containers, 2);
}

TEST_F(LedgerQuery, ChargebackHasAllocatedAndUsedHoursAndARowForTheUnlabelled) {
  Grant("web", 2, 1, {{"user", "red"}}).values[Metric::kMemory] = kGiB;
  Grant("job", 4, 2);
  builder.TickFor(30 * kMinuteMs, kMinuteMs);
  builder.Stop("job");
  builder.TickFor(90 * kMinuteMs, kMinuteMs);
  builder.Close();
  std::filesystem::copy_file(folder / "node1.db", folder / "copy.db");
  const Ledger ledger = Between(0, 2 * kHourMs, "user");
  ASSERT_EQ(ledger.groups.size(), 2);
  const Charge& red = ledger.groups[0].charge;
  EXPECT_DOUBLE_EQ(red.allocated_core_hours, 2);
  EXPECT_DOUBLE_EQ(red.allocated_gib_hours, 4);
  EXPECT_EQ(red.used_core_hours, 1);
  EXPECT_EQ(red.used_gib_hours, 2);
  EXPECT_EQ(ledger.groups[1].key, "");
  EXPECT_DOUBLE_EQ(ledger.groups[1].charge.allocated_core_hours, 1);
}

TEST_F(LedgerQuery, ProcessTreeInsideARecordedCgroupCountsOnce) {
  const std::string parent_id = Grant("service", 4, 2).identity.container_id;
  Grant("tree", 1, 1, {{"user", "red"}}).identity.parent_id = parent_id;
  builder.Tick();
  EXPECT_EQ(At(5000).total.allocated.memory_bytes, 4 * kGiB);
  EXPECT_EQ(At(5000, "", {.filters = {{"user", "red"}}}).total.allocated.memory_bytes, kGiB);
  EXPECT_EQ(Sqlite(folder / "node1.db",
                   "select containers_cpu_cores, allocated_vcores from node_samples"),
            "0.5|2.0");
}

TEST_F(LedgerQuery, TreesWithinAUnitThatIsGrantedNothingCountInItsPlace) {
  HistoryBuilder::Run& manager = builder.Start("nodemanager.service");
  manager.identity.runtime = "systemd";
  manager.values[Metric::kCpu] = 2;
  Grant("container_1", 1, 1, {{"queue", "etl"}}).identity.parent_id = manager.identity.container_id;
  builder.TickFor(kHourMs, 5 * kMinuteMs);
  const Ledger ledger = Between(0, kHourMs, "queue");
  EXPECT_EQ(ledger.total.allocated.containers, 1);
  EXPECT_EQ(ledger.total.available_vcores, 7);
  EXPECT_EQ(ledger.total.charge.used_core_hours, 2);
  EXPECT_EQ(ledger.groups.at(0).charge.used_core_hours, 0.5);
  EXPECT_EQ(Sqlite(folder / "node1.db",
                   "select distinct containers_cpu_cores, allocated_vcores, allocated_containers "
                   "from node_samples"),
            "2.0|1.0|1.0");
}

TEST_F(LedgerQuery, RequestThatAppearsAfterAnHourIsNotBackdated) {
  builder.Start("web");
  builder.TickFor(kHourMs, kMinuteMs);
  builder["web"].limits.requests.memory_bytes = kGiB;
  builder.TickFor(kHourMs, kMinuteMs);
  EXPECT_EQ(At(kHourMs).total.allocated.memory_bytes, 0);
  EXPECT_EQ(At(2 * kHourMs).total.allocated.memory_bytes, kGiB);
}

TEST_F(LedgerQuery, RequestThatIsLearntLateHoldsFromTheStartAndIsNoResize) {
  builder.Start("container_1").limits.memory_bytes = {};
  builder.Tick();
  builder["container_1"].limits.memory_bytes = Limit::Own(kGiB);
  builder["container_1"].limits.requests = {.memory_bytes = kGiB, .vcores = 2};
  builder.Tick();
  EXPECT_EQ(At(5000).total.allocated.vcores, 2);
  EXPECT_EQ(Sqlite(folder / "node1.db", "select group_concat(kind) from events"), "start");
}

TEST_F(LedgerQuery, EachPartitionHasItsOwnAvailability) {
  HistoryBuilder other(folder / "node2.db", "node2");
  other.capacity.partition = "gpu";
  other.Start("trainer").limits.cpu_cores = Limit::Own(6);
  other.Tick();
  builder.Tick();
  const Ledger ledger = At(5000, "partition");
  EXPECT_EQ(ledger.groups.at(0).key, "gpu");
  EXPECT_EQ(ledger.groups.at(0).available_vcores, 2);
  EXPECT_EQ(ledger.groups.at(1).available_vcores, 8);
}

}  // namespace
}  // namespace headroom
