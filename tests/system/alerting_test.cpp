// Alerts from the real program, to a receiver that hangs and to a real Alertmanager.

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "recorder/os/clock.h"
#include "tests/support/engine.h"
#include "tests/support/fake_host.h"
#include "tests/support/mock_server.h"

namespace headroom {
namespace {

using testing::HasSubstr;

TEST(AlertThread, AReceiverThatHangsCostsNoTick) {
  const TempDir folder;
  const FakeHost host;
  host.AddV2Cgroup("lab/web", {{"pids.max", "1"}});
  MockServer server;
  server.Serve("*", "", MockServer::kHang);
  const std::string file = folder / "a.db";
  Process recorder(
      Headroom({"record", "--db", file, "--host-root", host.path(), "--cgroup", "lab/*",
                "--interval", "200ms", "--alert-url", server.url() + "/secret"}));
  ASSERT_TRUE(Eventually([&] { return !server.Requests().empty(); })) << recorder.err();
  const int64_t hung_ms = SystemClock().Now().unix_ms;
  EXPECT_TRUE(EventuallyTrue(
      file, "SELECT count(*) >= 5 FROM samples WHERE unix_ms > " + std::to_string(hung_ms), 8));
  server.Serve("*", "ok");
  const Finished stopped = recorder.Stop(SIGTERM);
  EXPECT_EQ(stopped.status, 0);
  EXPECT_THAT(stopped.err, testing::Not(HasSubstr("secret")));
  EXPECT_THAT(server.Requests().front(), HasSubstr("[FIRING] pids_limit_soon: web on node1"));
}

class EnginesOfAlerts : public testing::Test {
 protected:
  void SetUp() override {
    const bool possible =
        geteuid() == 0 && HasProgram("prometheus-alertmanager") && HasProgram("promtool");
    ASSERT_TRUE(possible || std::getenv("HEADROOM_TEST_ENGINES") == nullptr);
    if (!possible) GTEST_SKIP() << "it needs root, prometheus-alertmanager and promtool";
  }

  // Debian's build reads its templates from /usr/share, so it gets the unpacked one in that place.
  static std::unique_ptr<Process> StartAlertmanager(const TempDir& folder) {
    return std::make_unique<Process>(std::vector<std::string>{
        "unshare", "--mount", "sh", "-c",
        R"sh(mount --bind "$(dirname "$(command -v "$0")")/../share" /usr/share && exec "$0" "$@")sh",
        "prometheus-alertmanager", "--config.file=" + folder / "alertmanager.yml",
        "--storage.path=" + folder / "data", "--web.listen-address=127.0.0.1:9093",
        "--cluster.listen-address="});
  }
};

TEST_F(EnginesOfAlerts, AlertmanagerGetsAnAlertAndItsEndEachAcrossAnOutage) {
  const PrivateNetwork network;
  const TempDir folder;
  MockServer pager;
  pager.Serve("*", "ok");
  folder.Write("alertmanager.yml",
               "route: {receiver: pager, group_wait: 0s, group_interval: 1s}\nreceivers: [{name: "
               "pager, webhook_configs: [{url: '" +
                   pager.url() + "'}]}]\n");
  const auto paged = [&](const std::string& status) {
    Json found;
    Eventually(
        [&] {
          for (const std::string& request : pager.Requests()) {
            const Json body = Json::parse(request.substr(request.find("\r\n\r\n")));
            if (body["status"] == status) found = body["alerts"];
          }
          return !found.is_null();
        },
        60);
    return found;
  };
  const FakeHost host;
  host.AddV2Cgroup("lab/web", {{"memory.max", "1048576"}});
  const std::string file = folder / "a.db";
  const std::vector<std::string> record =
      Headroom({"record", "--db", file, "--host-root", host.path(), "--cgroup", "lab/*",
                "--interval", "200ms", "--alert-url", "http://127.0.0.1:9093/api/v2/alerts",
                "--alert", "oom_kill within=15s"});
  auto recorder = std::make_unique<Process>(record);
  const auto has_failed = [&](int times) {
    return Eventually(
        [&] {
          const std::string log = recorder->err();
          return times == 1 ? log.find("alerts wait") != std::string::npos
                            : log.find("alerts wait") != log.rfind("alerts wait");
        },
        60);
  };
  ASSERT_TRUE(EventuallyTrue(file, "SELECT count(*) > 1 FROM samples"));
  host.Cgroup("lab/web", {{"memory.events", "oom 1\noom_kill 1\n"}});
  host.Write("proc/vmstat", "oom_kill 1\n");
  ASSERT_TRUE(has_failed(1)) << recorder->err();

  std::unique_ptr<Process> alertmanager = StartAlertmanager(folder);
  const Json firing = paged("firing");
  ASSERT_EQ(firing.size(), 1) << recorder->err() << alertmanager->err();
  EXPECT_EQ(firing[0]["labels"]["alertname"], "oom_kill");
  EXPECT_THAT(firing[0]["annotations"]["summary"].get<std::string>(),
              HasSubstr("web on node1 was hit by the OOM killer"));

  alertmanager->Stop(SIGTERM);
  ASSERT_TRUE(has_failed(2)) << recorder->err();
  recorder->Stop(SIGKILL);
  recorder = std::make_unique<Process>(record);
  alertmanager = StartAlertmanager(folder);
  const Json resolved = paged("resolved");
  ASSERT_EQ(resolved.size(), 1) << recorder->err() << alertmanager->err();
  EXPECT_EQ(resolved[0]["fingerprint"], firing[0]["fingerprint"]);
  EXPECT_EQ(pager.Requests().size(), 2);
}

TEST_F(EnginesOfAlerts, PromtoolPassesTheRulesForPrometheus) {
  const Finished tested = RunProcess(
      {"promtool", "test", "rules", HEADROOM_SOURCE_DIR "/tests/data/prometheus-rules-test.yml"});
  EXPECT_EQ(tested.status, 0) << tested.out << tested.err;
}

}  // namespace
}  // namespace headroom
