#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "recorder/os/clock.h"
#include "tests/support/history_builder.h"
#include "tests/support/mock_server.h"
#include "tests/support/process.h"
#include "tools/alerts/sender.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class AlertDelivery : public testing::Test {
 protected:
  AlertDelivery() {
    builder.clock.now.unix_ms = SystemClock().Now().unix_ms - (2 * kHourMs);
    builder
        .Start("web", {{"team", "shop"}, {"app.kubernetes.io/name", "web"}, {"severity", "none"}})
        .limits.memory_bytes = Limit::Own(kGiB);
    builder.Tick();
    server.Serve("*", "ok");
  }

  void Restart(const std::string& path = "/hook") {
    sender.reset();
    sender = std::make_unique<AlertSender>(
        AlertOptions{.databases = {folder.path()}, .url = server.url() + path});
    Step();
  }
  void Step() { sender->Step(builder.clock.now.unix_ms); }
  // With a round of the sender after each tick.
  void Live(int64_t duration_ms) {
    for (; duration_ms > 0; duration_ms -= 30 * kSecondMs) {
      builder.Tick(30 * kSecondMs);
      Step();
    }
  }
  // Those since the last call.
  std::vector<Json> Bodies() {
    const std::vector<std::string> requests = server.Requests();
    std::vector<Json> bodies;
    for (; taken < requests.size(); ++taken)
      bodies.push_back(Json::parse(requests[taken].substr(requests[taken].find("\r\n\r\n"))));
    return bodies;
  }
  std::vector<std::string> Texts() {
    std::vector<std::string> texts;
    for (const Json& body : Bodies()) texts.push_back(body.at("text"));
    return texts;
  }

  TempDir folder;
  std::string file = folder / "a.db";
  HistoryBuilder builder{file};
  MockServer server;
  std::unique_ptr<AlertSender> sender;
  size_t taken = 0;
};

TEST_F(AlertDelivery, AWebhookHearsOfAnEpisodeTwiceHoweverOftenTheSenderRestarts) {
  Restart();
  builder.TickWithOomKill("web", false);
  Live(kMinuteMs);
  EXPECT_THAT(Texts(), ElementsAre(testing::AllOf(
                           StartsWith("[FIRING] oom_kill: web on node1 was hit by the OOM killer"),
                           HasSubstr("worker (pid 42"), HasSubstr("`headroom why "))));
  Restart();
  builder.TickWithOomKill("web", false);
  Live(5 * kMinuteMs);
  Restart();
  EXPECT_THAT(Texts(), ElementsAre());
  Live(6 * kMinuteMs);
  EXPECT_THAT(Texts(), ElementsAre(StartsWith(
                           "[RESOLVED] oom_kill: web on node1 was hit by the OOM killer 2 times")));
  Restart();
  Live(20 * kMinuteMs);
  Restart();
  EXPECT_THAT(Texts(), ElementsAre());
  builder.TickWithOomKill("web", true);
  Live(kMinuteMs);
  EXPECT_THAT(Texts(), ElementsAre(StartsWith("[FIRING]")));
}

TEST_F(AlertDelivery, WhatFiredWhileTheReceiverOrTheSenderWasDownArrivesInOrder) {
  Restart();
  server.Serve("*", "down", 503);
  builder.TickWithOomKill("web", false);
  Live(15 * kMinuteMs);
  EXPECT_THAT(Texts(), testing::Each(StartsWith("[FIRING]")));
  sender.reset();
  builder.TickWithOomKill("web", false);
  builder.TickFor(30 * kMinuteMs, 30 * kSecondMs);
  server.Serve("*", "ok");
  Restart();
  Live(kMinuteMs);
  EXPECT_THAT(Texts(), ElementsAre(StartsWith("[FIRING]"), StartsWith("[RESOLVED]"),
                                   StartsWith("[FIRING]"), StartsWith("[RESOLVED]")));
}

TEST_F(AlertDelivery, AnAlertThatIsRejectedHoldsUpNoOther) {
  Restart();
  server.Serve("*", "invalid", 400);
  builder.TickWithOomKill("web", false);
  Live(2 * kMinuteMs);
  EXPECT_EQ(Texts().size(), 1);
}

TEST_F(AlertDelivery, ANameCannotRingAChatsBell) {
  Restart();
  builder.Start("<!channel> @all\n");
  builder.Tick();
  builder.TickWithOomKill("<!channel> @all\n", true);
  Step();
  const Json body = Bodies().at(0);
  EXPECT_THAT(body["text"].get<std::string>(),
              HasSubstr("&lt;!channel&gt; @\u200ball\\x0a on node1"));
  EXPECT_EQ(body["name"], "<!channel> @all\n");
}

TEST_F(AlertDelivery, AlertmanagerIsRemindedWithTheSameLabels) {
  Restart("/api/v2/alerts");
  builder.TickWithOomKill("web", true);
  Live(3 * kMinuteMs);
  builder.Start("web");
  builder.Tick();
  builder.TickWithOomKill("web", true);
  Live(12 * kMinuteMs);
  const std::vector<Json> bodies = Bodies();
  ASSERT_GE(bodies.size(), 12);
  for (const Json& body : bodies) {
    EXPECT_EQ(
        body[0]["labels"],
        Json::parse(
            R"({"alertname": "oom_kill", "severity": "critical", "node": "node1", "name": "web", "workload": "web",
                                                 "app_kubernetes_io_name": "web", "team": "shop"})"));
    EXPECT_EQ(body[0]["startsAt"], bodies[0][0]["startsAt"]);
  }
  EXPECT_LT(bodies.back()[0]["endsAt"], FormatUtc(builder.clock.now.unix_ms));
}

TEST_F(AlertDelivery, ANodeHasStoppedOnlyIfNoneOfItsFilesGoesOn) {
  Restart();
  HistoryBuilder next(folder / "b.db");
  next.clock = builder.clock;
  next.TickFor(10 * kMinuteMs, 30 * kSecondMs);
  sender->Step(next.clock.now.unix_ms);
  EXPECT_THAT(Texts(), ElementsAre());
  next.clock.Advance(5 * kMinuteMs);
  sender->Step(next.clock.now.unix_ms);
  next.Tick();
  sender->Step(next.clock.now.unix_ms);
  EXPECT_THAT(
      Texts(),
      ElementsAre(StartsWith("[FIRING] recorder_stopped: Node node1 has not been recorded for 5m"),
                  StartsWith("[RESOLVED] recorder_stopped: Node node1 was not recorded for 5m")));
}

TEST_F(AlertDelivery, OptionsThatCannotWorkAreRefusedAtTheStart) {
  Restart();
  const auto refusal = [&](const std::vector<std::string>& options) {
    std::vector<std::string> words{"serve", "--db", folder.path(), "--listen", "127.0.0.1:0"};
    words.insert(words.end(), options.begin(), options.end());
    return RunProcess(Headroom(words)).err;
  };
  EXPECT_THAT(refusal({"--alert-url", server.url() + "/hook"}), HasSubstr("is in use"));
  EXPECT_THAT(refusal({"--alert-url", "localhost:9093"}), HasSubstr("takes an http or https URL"));
  EXPECT_THAT(refusal({"--alert-url", server.url(), "--alert", "oom off"}),
              HasSubstr("must begin with all or a kind"));
  builder.Close();
  EXPECT_THAT(refusal({"--alert-url", server.url(), "--alert-state", file}),
              HasSubstr("is another database"));
}

TEST_F(AlertDelivery, ThePluginsStatusIsThatOfTheWorstAlert) {
  const auto plugin = [&](const std::string& database, const std::string& rule) {
    const Finished finished =
        RunProcess(Headroom({"alerts", "--plugin", "--db", database, "--alert", rule}));
    return std::to_string(finished.status) + " " + finished.out;
  };
  EXPECT_EQ(plugin(file, "recorder_stopped off"), "0 HEADROOM OK: no alerts\n");
  builder["web"].limits.pids = builder["web"].values[Metric::kPids] = 10;
  builder.Tick();
  EXPECT_EQ(plugin(file, "recorder_stopped off"),
            "1 HEADROOM WARNING: web on node1 had 10 tasks of a limit of 10.\n");
  EXPECT_THAT(plugin(file, "all on"),
              StartsWith("2 HEADROOM CRITICAL: Node node1 has not been recorded for 2h"));
  EXPECT_THAT(plugin(folder / "absent.db", "all on"), StartsWith("3 HEADROOM UNKNOWN: "));
  folder.Write("damaged.db", "not a database at all");
  EXPECT_THAT(plugin(folder.path(), "all off"), StartsWith("3 HEADROOM UNKNOWN: Incomplete"));
}

TEST_F(AlertDelivery, FollowPrintsTheWindowAndThenEachChangeUnderTheRulesOfAFile) {
  builder.TickWithOomKill("web", false);
  builder.TickFor(20 * kMinuteMs, 30 * kSecondMs);
  folder.Write("rules.conf",
               "alert = recorder_stopped off\nalert = crash_loop count=1 where team=shop\n");
  const std::string printed = folder / "printed";
  Process follower(
      {"sh", "-c",
       R"(exec "$0" alerts --follow --window 1h --format json --db "$1" --config "$2" >"$3")",
       HEADROOM_BINARY, file, folder / "rules.conf", printed});
  const auto has_lines = [&](int64_t count) {
    return Eventually([&] { return std::ranges::count(ReadFile(printed), '\n') == count; });
  };
  ASSERT_TRUE(has_lines(2)) << follower.err();
  builder["web"].ending = Ending{3};
  builder.Tick();
  ASSERT_TRUE(has_lines(4)) << ReadFile(printed);
  EXPECT_EQ(follower.Stop(SIGTERM).status, 0);
  EXPECT_THAT(
      ReadFile(printed),
      HasSubstr(R"({"kind":"crash_loop","severity":"critical","state":"firing","name":"web")"));
}

}  // namespace
}  // namespace headroom
