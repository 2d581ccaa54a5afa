#include <arpa/inet.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "queries/status.h"
#include "schema/model/text.h"
#include "tests/support/busy_host.h"
#include "tests/support/history_builder.h"
#include "tests/support/mock_server.h"
#include "tests/support/web.h"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Descriptor ConnectAndSend(const std::string& url, const std::string& bytes) {
  Descriptor client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int small_bytes = 4096;
  setsockopt(client.get(), SOL_SOCKET, SO_RCVBUF, &small_bytes, sizeof small_bytes);
  const auto port = static_cast<uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (!client ||
      connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw Error("cannot connect");
  }
  send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return client;
}

// All that the server says until it hangs up.
std::string Converse(const std::string& url, const std::string& bytes) {
  const Descriptor client = ConnectAndSend(url, bytes);
  std::string reply;
  std::array<char, 4096> chunk{};
  for (ssize_t got = 0; (got = recv(client.get(), chunk.data(), chunk.size(), 0)) > 0;) {
    reply.append(chunk.data(), got);
  }
  return reply;
}

class Serve : public testing::Test {
 protected:
  Serve() {
    builder.Start("web", {{"team", "a b"}}).limits.memory_bytes = Limit::Own(200 * kMiB);
    builder.Start(markup_name, {{"team", markup_name}}).values[Metric::kCpu] = 2;
    builder.TickFor(20 * kMinuteMs, kMinuteMs);
  }
  void Start(std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"serve", "--db", file, "--listen", "0"});
    server = std::make_unique<Process>(Headroom(options));
    url = ListeningUrl(*server);
  }

  const std::string markup_name = "</script><img src=x onerror=alert(1)>";
  TempDir folder;
  std::string file = folder / "a.db";
  HistoryBuilder builder{file};
  std::unique_ptr<Process> server;
  std::string url;
};

TEST_F(Serve, EachRouteGivesWhatItsCommandPrints) {
  builder["web"].processes = {{"nginx", 7, 1, 90 * kMiB, 0.5}};
  builder.TickFor(5 * kMinuteMs, kMinuteMs);
  builder.TickWithOomKill("web", true);
  Start();
  const std::map<std::string, std::vector<std::string>> commands{
      {"status?window=10m&filter=team%3Da+b", {"status", "--window=10m", "--filter=team=a b"}},
      {"node", {"node"}},
      {"allocations?by=team&window=1h", {"allocations", "--by=team", "--window=1h"}},
      {"history?name=web&metric=pids&metric=cpu_cores&step=5m",
       {"history", "web", "--metric=pids,cpu_cores", "--step=5m"}},
      {"events?kind=start", {"events", "--kind=start"}},
      {"why?name=web&window=5m", {"why", "web", "--window=5m"}},
      {"alerts?at=2026-03-01T00:25:05Z", {"alerts", "--at=2026-03-01T00:25:05Z"}},
      {"node?name=node1", {"node", "node1"}},
      {"processes?name=web", {"processes", "web"}},
      {"efficiency?by=team", {"efficiency", "--by=team"}},
      {"compare?name=web&split=2026-03-01T00:10Z", {"compare", "web", "--split=2026-03-01T00:10Z"}},
      {"advise?policy=krr", {"advise", "--policy=krr"}}};
  for (auto [route, words] : commands) {
    words.insert(words.end(), {"--db", file, "--format", "json"});
    EXPECT_EQ(Fetch(url + "/api/v1/" + route).body, RunProcess(Headroom(words)).out) << route;
  }
  EXPECT_EQ(Fetch(url + "/report?window=1d").body,
            RunProcess(Headroom({"report", "--db", file, "--window=1d", "--format=html"})).out);
  EXPECT_EQ(FetchJson(url + "/jmx?qry=*:name=NodeManagerMetrics,*")["beans"].size(), 1);
  EXPECT_EQ(server->Stop(SIGTERM).err, fmt::format("headroom: listening on {}\n", url));
}

TEST_F(Serve, AlertsFollowTheServersRulesAndThenTheRequests) {
  builder.TickWithOomKill("web", false);
  Start({"--alert", "all off"});
  EXPECT_EQ(FetchJson(url + "/api/v1/alerts")["alerts"], Json::array());
  const Json alerts = FetchJson(url + "/api/v1/alerts?alert=oom_kill+on")["alerts"];
  ASSERT_EQ(alerts.size(), 1);
  EXPECT_EQ(alerts[0]["name"], "web");
}

TEST_F(Serve, AWrongRequestGetsItsStatusAndCauseAndNoRouteTakesAFile) {
  Start();
  for (const auto& [target, status, cause] :
       std::initializer_list<std::tuple<std::string, int, std::string>>{
           {"/api/v1/status?name=wbe", 404, "did you mean web"},
           {"/api/v1/status?window=soon", 400, "a duration"},
           {"/api/v1/status?window=1m&window=2m", 400, "twice"},
           {"/api/v1/status?name=%zz", 400, "hex digits"},
           {"/api/v1/status?name=" + std::string(600, 'a'), 400, "512"},
           {"/api/v1/status?db=" + file, 400, "no parameter 'db'"},
           {"/api/v1/status?config=" + file, 400, "no parameter 'config'"},
           {"/report?output=" + folder / "out.html", 400, "no parameter 'output'"},
           {"/report?prometheus=" + url, 400, "no parameter 'prometheus'"},
           {"/api/v1/advise?name=" + url, 404, "no container"},
           {"/api/v1/history", 400, "needs a container"},
           {"/api/v1/why", 400, "needs one container"},
           {"/api/v1/alerts?follow", 400, "no parameter 'follow'"},
           {"/api/v1/alerts?plugin", 400, "no parameter 'plugin'"},
           {"/api/v1/compare?name=web&fail-above=1", 400, "no parameter 'fail-above'"},
           {"/page/overview?db=" + file, 400, "no parameter 'db'"},
           {"/api/v1/export", 404, "no such route"},
           {"/healthz", 503, "\"stale\": true"}}) {
    const Fetched reply = Fetch(url + target);
    EXPECT_EQ(reply.status, status) << target;
    EXPECT_THAT(reply.body, HasSubstr(cause));
  }
  EXPECT_THAT(Converse(url, "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"),
              StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(Converse(url, "\x16\x03\x01 hello"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Converse(url, "GET / HTTP/1.1\r\nA: " + std::string(100'000, 'a')),
              StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(Converse(url, "HEAD /metrics HTTP/1.0\r\n\r\n"),
              testing::AllOf(StartsWith("HTTP/1.0 200"), testing::EndsWith("\r\n\r\n")));
  EXPECT_THAT(Fetch(url + "/report?window=soon").body, StartsWith("{\"error\""));
  EXPECT_THAT(Fetch(url + "/api/v1/why", {"Accept: text/html"}).body, StartsWith("{\"error\""));
  EXPECT_EQ(Fetch(url + "/metrics", {"Host: rebound.example"}).status, 403);
}

TEST_F(Serve, ATokenGuardsEveryRouteAndIsRequiredBeyondLoopback) {
  const Finished open = RunProcess(Headroom({"serve", "--db", file, "--listen", "0.0.0.0:0"}));
  EXPECT_EQ(open.status, 2);
  EXPECT_THAT(open.err, HasSubstr("--token-file"));
  folder.Write("token", " \n");
  EXPECT_THAT(RunProcess(Headroom({"serve", "--db", file, "--token-file", folder / "token"})).err,
              HasSubstr("it is empty"));
  folder.Write("token", "s3cret\r\n");
  Start({"--token-file", folder / "token"});
  for (const std::string route :
       {"/", "/metrics", "/healthz", "/jmx", "/api/v1/node", "/page/ping", "/nothing"}) {
    EXPECT_EQ(Fetch(url + route).status, 401);
    for (const std::string wrong : {"s3cre", "s3crets3cret", "S3cret"}) {
      EXPECT_EQ(Fetch(url + route, {"Authorization: Bearer " + wrong}).status, 401);
    }
    EXPECT_NE(Fetch(url + route, {"Authorization: bearer s3cret", "Host: a.example"}).status, 401);
  }
  EXPECT_EQ(Fetch(ReplaceAll(url, "://", "://anyone:s3cret@")).status, 200);
  folder.Write("token", "renewed");
  EXPECT_EQ(Fetch(url, {"Authorization: Bearer s3cret"}).status, 401);
  folder.Remove("token");
  EXPECT_EQ(Fetch(url, {"Authorization: Bearer renewed"}).status, 503);
}

TEST_F(Serve, ClientsThatStallKeepNobodyOutAndDoNotPinTheWal) {
  for (int number = 0; number < 1000; ++number) builder.Start(fmt::format("{:0>900}", number));
  builder.TickFor(21 * kMinuteMs, kMinuteMs);
  Start();
  EXPECT_EQ(Fetch(url + "/api/v1/history?name=*").status, 422);
  const Descriptor slow_reader = ConnectAndSend(url, "GET /metrics HTTP/1.1\r\n\r\n");
  char first = 0;
  ASSERT_EQ(recv(slow_reader.get(), &first, 1, 0), 1);
  std::vector<Descriptor> silent(300);
  for (Descriptor& client : silent) client = ConnectAndSend(url, "GET /met");
  EXPECT_EQ(Fetch(url + "/api/v1/node").status, 200);
  EXPECT_LE(recv(silent.front().get(), &first, 1, 0), 0);
  builder.Tick();
  EXPECT_TRUE(Eventually(
      [&] { return builder.store().db().Int("PRAGMA wal_checkpoint(TRUNCATE)") == 0; }, 10));
  EXPECT_EQ(server->Stop(SIGTERM).status, 0);
}

TEST_F(Serve, AQueryThatIsOverdueIsCutShort) {
  builder.TickFor(20 * kMinuteMs, kSecondMs);
  const CancellationCheck overdue = [] { return true; };
  const auto query = [&] {
    Fleet fleet(std::vector<std::filesystem::path>{file}, overdue);
    QueryStatus(fleet, {0, builder.clock.now.unix_ms}, {});
  };
  EXPECT_THAT(query, testing::ThrowsMessage<Error>(testing::HasSubstr("interrupted")));
}

TEST(ListenThreads, ARecorderServesAndPushesAndFollowsItsConfiguration) {
  const BusyHost host;
  const TempDir folder;
  MockServer receiver;
  receiver.Serve("*", "", 204);
  const std::string file = folder / "a.db";
  const std::string config = fmt::format("push-url = {}\nlisten = ", receiver.url());
  folder.Write("a.conf", config + "127.0.0.1:0\n");
  Process recorder(host.RecordCommand(file, {"--config", folder / "a.conf"}));
  const std::string url = ListeningUrl(recorder);
  ASSERT_TRUE(Eventually([&] { return Fetch(url + "/healthz").status == 200; }));
  {
    std::vector<std::jthread> clients;
    for (const char* route :
         {"/metrics", "/jmx", "/api/v1/status", "/page/overview", "/page/peaks", "/report"}) {
      clients.emplace_back([&url, route] {
        for (int round = 0; round < 5; ++round) EXPECT_EQ(Fetch(url + route).status, 200) << route;
      });
    }
  }
  folder.Write("a.conf", config + "127.0.0.2:0\n");
  recorder.Signal(SIGHUP);
  ASSERT_TRUE(Eventually([&] { return recorder.err().find("reloaded") != std::string::npos; }));
  EXPECT_EQ(Fetch(url + "/healthz").status, 0);
  EXPECT_THAT(Fetch(ListeningUrl(recorder) + "/metrics").body, HasSubstr("name=\"web\""));
  const Finished finished = recorder.Stop(SIGTERM);
  EXPECT_EQ(finished.status, 0) << finished.err;

  const Finished again =
      RunProcess(Headroom({"push", "--once", "--db", file, "--url", receiver.url()}));
  EXPECT_THAT(again.err, HasSubstr("sent 0 ticks"));
  const Process server(Headroom({"serve", "--db", file, "--listen", "0"}));
  EXPECT_TRUE(Eventually([&] { return Fetch(ListeningUrl(server) + "/healthz").status == 503; }));
}

}  // namespace
}  // namespace headroom
