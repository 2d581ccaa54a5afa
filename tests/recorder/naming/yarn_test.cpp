#include "recorder/naming/yarn.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <chrono>

#include "recorder/naming/classify.h"
#include "recorder/naming/namer.h"
#include "recorder/naming/node_manager.h"
#include "schema/model/quantity.h"
#include "tests/support/mock_server.h"
#include "tests/support/naming_recorder.h"

namespace headroom {
namespace {

TEST(YarnIds, GiveTheirApplicationOrAreRejected) {
  for (const auto& [id, application] :
       Files{{"container_1410901177871_0001_01_000005", "application_1410901177871_0001"},
             {"container_e17_1410901177871_0001_01_000005", "application_1410901177871_0001"},
             {"container_e123_1410901177871_12345_100_1234567", "application_1410901177871_12345"},
             {"container_e00_1_1_1_1", "application_1_0001"},
             {"container_1_0001_01", ""},
             {"container_1_0001_01_000001.pid", ""},
             {"container_1_0001_01_000001_", ""},
             {"container_e_1_1_1_1", ""},
             {"container_1_1_1_1_1", ""}}) {
    EXPECT_EQ(YarnApplicationOf(id), application) << id;
  }
}

TEST(YarnIds, VmemLimitAgreesWithJavaToTheByte) {
  EXPECT_EQ(YarnVmemLimitBytes(1024 * kMiB, 2.1), 2254857728);
  EXPECT_EQ(YarnVmemLimitBytes(1536 * kMiB, 2.1), 3382286592);
  EXPECT_EQ(YarnVmemLimitBytes(2048 * kMiB, 2.1), 4509715456);
  EXPECT_EQ(YarnVmemLimitBytes(10240 * kMiB, 2.1), 22548578304);
}

TEST(YarnReplies, ASizeThatNoColumnCouldHoldIsUnknown) {
  MockServer server;
  server.Serve("*", R"({"nodeInfo": {"totalPmemAllocatedContainersMB": 1e14}, "container": [
      {"id": "a", "totalMemoryNeededMB": 1e14}, {"id": "b", "totalMemoryNeededMB": 8192}]})");
  NodeManager node({.base = server.url()});
  node.Poll(0, {});
  NodeManagerView view = node.view();
  EXPECT_EQ(view.grant.memory_bytes, std::nullopt);
  EXPECT_EQ(view.containers.at("a").memory_bytes, std::nullopt);
  view.vmem_ratio = 2e9;
  ResolverState state{.description = {.runtime_id = "b"}};
  LookUpYarn(view, {}, state);
  EXPECT_EQ(state.description.memory_limit_bytes, 8 * kGiB);
  EXPECT_EQ(state.description.vmem_limit_bytes, std::nullopt);
}

class YarnThread : public NamingRecorder {
 protected:
  static std::string Folder(int sequence) {
    return fmt::format("hadoop-yarn/container_1_0001_01_{:06}", sequence);
  }
  void UseServers() {
    options.naming.yarn_node_manager = ServerUrl::Parse(node_manager.url());
    options.naming.yarn_resource_managers = {{resource_manager.url()}};
  }
  void ListContainer(std::string_view state, int exit_code) {
    node_manager.Serve("/ws/v1/node/containers", fmt::format(R"({{"containers": {{"container": [
        {{"id": "container_1_0001_01_000001", "state": "{}", "exitCode": {}, "user": "bob",
          "totalMemoryNeededMB": 1024, "totalVCoresNeeded": 3, "executionType": "GUARANTEED"}}]}}}})",
                                                             state, exit_code));
  }

  MockServer node_manager;
  MockServer resource_manager;
};

TEST_F(YarnThread, V2CgroupsAloneGiveTheGrant) {
  host.AddV2Cgroup(Folder(1), {{"cpu.weight", "200\n"}, {"memory.max", "1073741824\n"}});
  host.AddV2Cgroup(Folder(2), {{"cpu.weight", "1\n"}, {"memory.max", "1073741824\n"}});
  EXPECT_TRUE(
      Becomes("select workload, labels ->> 'execution_type', vcores, vmem_limit_bytes,"
              " allocated_memory_bytes from container_status order by name",
              "application_1_0001|GUARANTEED|2.0|2254857728|1073741824\n"
              "application_1_0001|OPPORTUNISTIC||2254857728|"));
}

TEST_F(YarnThread, StrictModeOnV1DividesTheQuotaByItsPeriod) {
  const auto add = [&](int sequence, const char* shares, const char* quota, const char* period) {
    host.Cgroup("cpu,cpuacct/" + Folder(sequence), {{"cpuacct.usage", "0\n"},
                                                    {"cpu.shares", shares},
                                                    {"cpu.cfs_quota_us", quota},
                                                    {"cpu.cfs_period_us", period}});
  };
  add(1, "1024\n", "500000\n", "1000000\n");
  add(2, "4096\n", "1000000\n", "500000\n");
  add(3, "2\n", "-1\n", "100000\n");
  EXPECT_TRUE(
      Becomes("select vcores, cpu_limit_cores, labels ->> 'execution_type'"
              " from container_status order by name",
              "1.0|0.5|GUARANTEED\n4.0|2.0|GUARANTEED\n||OPPORTUNISTIC"));
}

TEST_F(YarnThread, ServersGiveLimitsOwnersCapacityAndTheExitCode) {
  UseServers();
  ListContainer("RUNNING", -1000);
  node_manager.Serve("/ws/v1/node/info", R"({"nodeInfo": {"id": "node1:45454",
      "totalPmemAllocatedContainersMB": 8192, "totalVmemAllocatedContainersMB": 32768,
      "totalVCoresAllocatedContainers": 8}})");
  resource_manager.Serve("/ws/v1/cluster/nodes/node1:45454",
                         R"({"node": {"nodeLabels": ["gpu"]}})");
  resource_manager.Serve("/ws/v1/cluster/apps/application_1_0001",
                         R"({"app": {"queue": "root.a.b", "name": "word count"}})");
  host.AddV2Cgroup(Folder(1));
  ASSERT_TRUE(
      Becomes("select memory_limit_bytes, vmem_limit_bytes, vcores, labels from container_status",
              R"(1073741824|4294967296|3.0|{"application":"application_1_0001",)"
              R"("application_name":"word count","execution_type":"GUARANTEED",)"
              R"("partition":"gpu","queue":"root.a.b","user":"bob"})"));
  EXPECT_TRUE(Becomes("select total_gb, total_vcores, partition from nodes", "8|8.0|gpu"));
  host.RemoveCgroup(Folder(1));
  Tick();
  ListContainer("DONE", -104);
  EXPECT_TRUE(Becomes("select exit_code from containers", "-104"));
}

TEST_F(YarnThread, AProcessTreeGetsItsLimitsFromTheNodeManager) {
  UseServers();
  ListContainer("RUNNING", -1000);
  Namer namer(Directory(host.path()), "node", options.naming);
  namer.Watch({.container_id = "tree",
               .from_path = Classify(Folder(1)).value_or(Classification{}).description,
               .pid = 7});
  Description latest;
  ASSERT_TRUE(Eventually([&] {
    for (const auto& [container_id, description] : namer.TakeUpdates()) latest = description;
    return latest.memory_limit_bytes.has_value();
  }));
  EXPECT_EQ(latest.memory_limit_bytes, kGiB);
  EXPECT_EQ(latest.vmem_limit_bytes, 2254857728);
  EXPECT_EQ(latest.requests, (Requests{.memory_bytes = kGiB, .vcores = 3}));
}

TEST_F(YarnThread, HangingServersDelayNeitherLookUpsNorShutdown) {
  UseServers();
  node_manager.Serve("*", "", MockServer::kHang);
  resource_manager.Serve("*", "", MockServer::kHang);
  host.AddV2Cgroup(Folder(1), {{"cpu.weight", "200\n"}});
  ASSERT_TRUE(Becomes("select vcores from container_status", "2.0"));
  Restart();

  auto namer = std::make_unique<Namer>(Directory(host.path()), "node", options.naming);
  const size_t asked = resource_manager.Requests().size();
  namer->Watch({.container_id = "tree",
                .from_path = Classify(Folder(1)).value_or(Classification{}).description});
  ASSERT_TRUE(Eventually([&] { return resource_manager.Requests().size() > asked; }));
  const auto began = std::chrono::steady_clock::now();
  namer->AwaitFirstLooks(kMinuteMs);
  namer.reset();
  // A transfer that was not aborted would be waited for for two seconds.
  EXPECT_LT(std::chrono::steady_clock::now() - began, std::chrono::milliseconds(1900));
}

}  // namespace
}  // namespace headroom
