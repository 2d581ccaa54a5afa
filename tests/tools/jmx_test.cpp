#include "tools/metrics/jmx.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "schema/model/json.h"
#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

class Jmx : public testing::Test {
 protected:
  HistoryBuilder::Run& StartYarn(const std::string& id, const std::string& queue, double mib,
                                 double vcores) {
    HistoryBuilder::Run& run = builder.Start(id, {{"queue", queue}, {"application", "app1"}});
    run.identity.runtime = "yarn";
    run.identity.runtime_id = id;
    run.limits.memory_bytes = Limit::Own(mib * kMiB);
    run.limits.requests = {mib * kMiB, std::nullopt, vcores};
    return run;
  }
  Json Beans(const JmxQuery& query) {
    Fleet fleet = FleetOf({file});
    return Json::parse(RenderJmx(fleet, query, builder.clock.now.unix_ms))["beans"];
  }
  Json Bean(const std::string& name) { return Beans({"Hadoop:service=*,name=" + name}).at(0); }

  TempDir folder;
  std::string file = folder / "a.db";
  HistoryBuilder builder{file};
};

TEST_F(Jmx, AContainersBeanIsFilledWhileItRunsAndGoesTenSecondsAfterIt) {
  HistoryBuilder::Run& run = StartYarn("container_1", "root.a", 4096, 10);
  run.identity.pid = 1234;
  run.limits.vmem_bytes = 8192.5 * kMiB;
  run.limits.cores_per_vcore = 0.5;
  run.values = {{Metric::kMemory, kGiB}};
  builder.Tick();
  EXPECT_FALSE(Bean("ContainerResource_container_1").contains("PCpuUsagePercentAvgPercents"));
  run.values = {{Metric::kMemory, 2 * kGiB}, {Metric::kCpu, 1.5}};
  builder.Tick();
  Json bean = Bean("ContainerResource_container_1");
  const Json expected{{"tag.ContainerPid", "1234"},
                      {"tag.Context", "container"},
                      {"pMemLimitMBs", 4096},
                      {"vMemLimitMBs", 8192},
                      {"vCoreLimit", 10},
                      {"PMemUsageMBsNumUsage", 2},
                      {"PMemUsageMBsAvgMBs", 1536},
                      {"PMemUsageMBsIMinMBs", 1024},
                      {"PMemUsageMBsMaxMBs", 2048},
                      {"PMemUsageMBHistogram75thPercentileMBs", 2048},
                      {"PCpuUsagePercentNumUsage", 1},
                      {"PCpuUsagePercentAvgPercents", 150},
                      {"MilliVcoreUsageAvgMilliVcores", 3000}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(bean[key], value) << key;
  EXPECT_DOUBLE_EQ(bean["PMemUsageMBsStdevMBs"], 512 * std::sqrt(2));
  EXPECT_FALSE(bean.contains("ExitCode"));

  run.ending = Ending{-104};
  builder.Tick();
  EXPECT_EQ(Bean("ContainerResource_container_1")["ExitCode"], -104);
  builder.TickFor(10 * kSecondMs);
  EXPECT_THAT(Beans({"*:name=ContainerResource_*,*"}), testing::IsEmpty());
  EXPECT_EQ(Bean("NodeManagerMetrics")["ContainersKilled"], 1);
}

TEST_F(Jmx, AUnitWithALimitIsLaunchedAsWellAsRunning) {
  HistoryBuilder::Run& unit = builder.Start("db.service");
  unit.identity.runtime = "systemd";
  unit.limits.memory_bytes = Limit::Own(kGiB);
  builder.Tick();
  EXPECT_EQ(Bean("NodeManagerMetrics")["ContainersRunning"], 1);
  EXPECT_EQ(Bean("NodeManagerMetrics")["ContainersLaunched"], 1);
}

TEST_F(Jmx, TheNodeAndTheQueuesRoundAsHadoopDoes) {
  StartYarn("container_1", "root.a.x", 1536, 2).values[Metric::kMemory] = 1.4 * kGiB;
  StartYarn("container_2", "root.a.y", 1024, 1);
  StartYarn("container_3", "default", 512.5, 1);
  StartYarn("container_4", "root.a.y", 100, 1).limits.requests.opportunistic = true;
  builder.Start("sshd.service").identity.runtime = "systemd";
  builder.Tick();
  Json node = Bean("NodeManagerMetrics");
  const Json expected{{"AllocatedGB", 4},         {"AvailableGB", 28},
                      {"AllocatedContainers", 3}, {"AllocatedVCores", 4},
                      {"AvailableVCores", 4},     {"AllocatedOpportunisticGB", 1},
                      {"ContainersRunning", 4},   {"ContainersLaunched", 4},
                      {"ApplicationsRunning", 1}, {"ContainerUsedMemGB", 1},
                      {"NodeUsedMemGB", 8},       {"ContainerCpuUtilization", 2},
                      {"NodeCpuUtilization", 4},  {"TotalGB", 32}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(node[key], value) << key;
  std::map<std::string, int> allocated_mib;
  for (const Json& queue : Beans({"Hadoop:name=QueueMetrics,*"})) {
    allocated_mib[queue["modelerType"]] = queue["AllocatedMB"];
  }
  EXPECT_EQ(allocated_mib, (decltype(allocated_mib){{"QueueMetrics,q0=root", 3072},
                                                    {"QueueMetrics,q0=root,q1=a", 2560},
                                                    {"QueueMetrics,q0=root,q1=a,q2=x", 1536},
                                                    {"QueueMetrics,q0=root,q1=a,q2=y", 1024},
                                                    {"QueueMetrics,q0=root,q1=default", 512}}));
  EXPECT_EQ(Bean("QueueMetrics,q0=root")["AvailableMB"], 29695);
}

TEST_F(Jmx, ANodeThatHasStoppedDoesNotHoldTheOthersBack) {
  HistoryBuilder(folder / "b.db", "stopped").Tick();
  builder.clock.Advance(kHourMs);
  builder.Tick();
  Fleet fleet = FleetOf({folder.path()});
  const Json beans = Json::parse(
      RenderJmx(fleet, {"*:name=NodeManagerMetrics,*"}, builder.clock.now.unix_ms))["beans"];
  ASSERT_EQ(beans.size(), 1);
  EXPECT_EQ(beans[0]["tag.Hostname"], "node1");
}

TEST_F(Jmx, QueriesAreHadoopsAndANameCannotAddToAnObjectName) {
  builder.capacity.partition = "gpu";
  builder.Start("a,q0=root:*");
  builder.Tick();
  EXPECT_EQ(Beans({}).size(), 3);
  EXPECT_EQ(Beans({"Hadoop:name=NodeManagerMetrics,service=NodeManager"}).size(), 1);
  EXPECT_EQ(Beans({"Hadoop:name=NodeManagerMetrics"}).size(), 0);
  EXPECT_EQ(Beans({"*:q0=root,*"}).at(0)["modelerType"],
            "PartitionQueueMetrics,partition=gpu,q0=root");
  EXPECT_EQ(Beans({.get = "Hadoop:service=NodeManager,name=NodeManagerMetrics::TotalVCores"}),
            Json::parse(R"([{"name": "Hadoop:service=NodeManager,name=NodeManagerMetrics",
                             "modelerType": "NodeManagerMetrics", "TotalVCores": 8}])"));
  EXPECT_THROW(Beans({.get = "Hadoop:*::Nothing"}), NotFound);
  EXPECT_THROW(Beans({"NodeManagerMetrics"}), UsageError);
}

}  // namespace
}  // namespace headroom
