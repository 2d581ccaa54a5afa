#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "recorder/naming/node_manager.h"
#include "recorder/naming/resource_manager.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"
#include "tests/support/mock_server.h"
#include "tests/support/temp_dir.h"
#include "tools/cli/naming_options.h"

namespace headroom {
namespace {

constexpr const char* kNodeContainersPath = "/ws/v1/node/containers";
constexpr const char* kApplicationPath = "/ws/v1/cluster/apps/application_1_0001";

std::string HadoopSample(const std::string& name) {
  return ReadFile(OutsideTestData("yarn/" + name + ".json"));
}

// The queue that it finds for an application.
std::string QueueFrom(ResourceManager& cluster, int64_t now_ms = 0) {
  cluster.Poll({"application_1_0001"}, "", now_ms, {});
  ResourceManagerView view = cluster.view();
  return view.applications["application_1_0001"]["queue"];
}

std::string ApplicationIn(std::string_view queue) {
  return fmt::format(R"({{"app": {{"queue": "{}", "allocatedMB": -1,
      "resourceSecondsMap": {{"entry": 1, "entry": 2}}}}}})",
                     queue);
}

TEST(YarnRest, ReadsHadoopsDocumentedNodeManager) {
  if (OutsideTestData("yarn/apache").empty()) GTEST_SKIP() << "no Hadoop samples";
  MockServer server;
  server.Serve("/ws/v1/node/info", HadoopSample("apache/doc-nm-nodeInfo"));
  server.Serve(kNodeContainersPath, HadoopSample("apache/doc-nm-containers"));
  NodeManager node({server.url()});
  node.Poll(0, {});
  EXPECT_EQ(node.view().grant, (NodeGrant{8 * kGiB, 8}));
  EXPECT_EQ(node.view().vmem_ratio, 2.1);
  EXPECT_EQ(node.view().containers.at("container_1326121700862_0006_01_000003"),
            (YarnContainer{"user1", "GUARANTEED", 2 * kGiB, 2}));
}

TEST(YarnRest, FindsAQueuesPathUnderEachScheduler) {
  if (OutsideTestData("yarn/apache").empty()) GTEST_SKIP() << "no Hadoop samples";
  for (const auto& [sample, path] :
       Files{{"apache/doc-rm-scheduler-capacity", "root.a"},
             {"apache/doc-rm-scheduler-fair", "root.sample_queue.sample_sub_queue"},
             {"apache/doc-rm-scheduler-fifo", "default"},
             {"datadog/scheduler_metrics", "root.clientqueue"}}) {
    MockServer server;
    server.Serve("/ws/v1/cluster/scheduler", HadoopSample(sample));
    server.Serve(kApplicationPath, ApplicationIn(path.substr(path.rfind('.') + 1)));
    ResourceManager cluster({{server.url()}});
    EXPECT_EQ(QueueFrom(cluster), path);
  }
}

TEST(YarnRest, AQueueKeepsItsShortNameUntilItsPathIsCertain) {
  MockServer server;
  server.Serve(kApplicationPath, ApplicationIn("b"));
  ResourceManager cluster({{server.url()}});
  EXPECT_EQ(QueueFrom(cluster), "b");
  const auto serve_queues = [&](std::string_view other) {
    server.Serve("/ws/v1/cluster/scheduler", fmt::format(R"({{"scheduler": {{"schedulerInfo": {{
        "queueName": "root", "queues": {{"queue": [{{"queueName": "{}"}},
          {{"queueName": "a", "queues": {{"queue": {{"queueName": "b", "queues": {{}}}}}}}}]}}}}}}}})",
                                                         other));
  };
  serve_queues("c");
  EXPECT_EQ(QueueFrom(cluster, kSecondMs), "root.a.b");
  serve_queues("b");
  EXPECT_EQ(QueueFrom(cluster, kHourMs), "b");
}

TEST(YarnRest, ContainerListsComeInManyShapes) {
  MockServer server;
  NodeManager node({server.url()});
  const auto after = [&](const std::string& body) {
    server.Serve(kNodeContainersPath, body);
    node.Poll(0, {});
    return node.view().containers;
  };
  const std::string item = R"({"id": "c", "totalMemoryNeededMB": "1536", "totalVCoresNeeded": -1,
                               "exitCode": "143"})";
  const std::map<std::string, YarnContainer> one{
      {"c", {.memory_bytes = 1536 * kMiB, .exit_code = 143}}};
  for (const std::string& body :
       {R"({"containers": {"container": )" + item + "}}", R"({"containers": [)" + item + "]}",
        R"({"container": [null, )" + item + "]}"}) {
    for (const char* empty : {R"({"containers": {}})", R"({"containers": null})", "{}",
                              R"({"containers": []})", R"({"containers": ""})"}) {
      EXPECT_EQ(after(body), one) << body;
      EXPECT_EQ(after("<containers/>"), one);
      EXPECT_TRUE(after(empty).empty()) << empty;
    }
  }
}

TEST(YarnRest, FindsTheActiveManagerPastEveryKindOfStandby) {
  MockServer standby;
  MockServer active;
  MockServer stranger;
  active.Serve(kApplicationPath, ApplicationIn("root.a"));
  for (const auto& [status, headers] : std::vector<std::pair<int, std::string>>{
           {307, "Location: " + active.url() + kApplicationPath + "\r\n"},
           {307, "Location: " + stranger.url() + kApplicationPath + "\r\n"},
           {307, "Refresh: 3\r\n"},
           {200, ""},
           {401, "WWW-Authenticate: Negotiate\r\n"}}) {
    standby.Serve("*", "Can not find any active RM.", status, headers);
    ResourceManager cluster({{standby.url()}, {active.url()}});
    EXPECT_EQ(QueueFrom(cluster), "root.a") << status << headers;
    const size_t asked = standby.Requests().size();
    EXPECT_EQ(QueueFrom(cluster, kHourMs), "root.a");
    EXPECT_EQ(standby.Requests().size(), asked);
  }
  EXPECT_TRUE(stranger.Requests().empty());
}

TEST(YarnRest, AsksSeldomAndForgetsApplicationsThatLeft) {
  MockServer server;
  server.Serve("*", "", 503);
  ResourceManager cluster({{server.url()}});
  for (int64_t now_ms = 0; now_ms < kMinuteMs; now_ms += 100) QueueFrom(cluster, now_ms);
  EXPECT_EQ(server.Requests().size(), 7);
  server.Serve(kApplicationPath, ApplicationIn("root.a"));
  for (const int64_t minutes : {2, 3, 4})
    EXPECT_EQ(QueueFrom(cluster, minutes * kMinuteMs), "root.a");
  EXPECT_EQ(server.Requests().size(), 8);
  cluster.Poll({}, "", kHourMs, {});
  EXPECT_TRUE(cluster.view().applications.empty());
}

TEST(YarnRest, RequestsAskForJsonAndPassProxiesBy) {
  MockServer server;
  MockServer proxy;
  setenv("http_proxy", proxy.url().c_str(), 1);
  unsetenv("no_proxy");
  unsetenv("NO_PROXY");
  HttpClient().Get({server.url(), "user.name=yarn"}, "/info", {});
  unsetenv("http_proxy");
  EXPECT_THAT(server.Requests(),
              testing::ElementsAre(testing::AllOf(testing::StartsWith("GET /info?user.name=yarn "),
                                                  testing::HasSubstr("Accept: application/json"))));
  EXPECT_TRUE(proxy.Requests().empty());
}

TEST(YarnRest, EndlessAndSilentRepliesAreGivenUp) {
  MockServer server;
  server.Serve("/large", std::string(17 * kMiB, ' '));
  server.Serve("/silent", "", MockServer::kHang);
  EXPECT_EQ(HttpClient().Get({server.url()}, "/large", {}).trouble,
            "the reply is larger than 16Mi");
  EXPECT_THAT(HttpClient(50).Get({server.url()}, "/silent", {}).trouble,
              testing::HasSubstr("Timeout"));
}

TEST(YarnRest, UrlsAreCheckedAsTheFlagsAreRead) {
  const auto parse = [](const std::string& url) {
    return NamingOptionsOf({.values = {{"yarn-nodemanager", {url}}}}).yarn_node_manager;
  };
  EXPECT_EQ(parse("HTTP://nm:8042/"), ServerUrl{"http://nm:8042"});
  EXPECT_EQ(parse("https://[::1]/knox/ws/v1/node?user.name=yarn"),
            (ServerUrl{"https://[::1]/knox", "user.name=yarn"}));
  for (const char* url : {"", "nm:8042", "nm", "ftp://nm", "http://", "http://nm:port",
                          "http://me:word@nm", "http://a b", "http://a:8088,http://b:8088"}) {
    EXPECT_THROW(parse(url), UsageError) << url;
  }
}

}  // namespace
}  // namespace headroom
