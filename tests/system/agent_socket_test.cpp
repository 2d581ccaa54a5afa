#include <fmt/core.h>

#include "recorder/os/local_socket.h"
#include "recorder/os/user_name.h"
#include "tests/system/run_scene.h"

namespace headroom {
namespace {

class AgentSocketThread : public RunScene {
 protected:
  void ExpectRunIsRecorded() const {
    EXPECT_THAT(RunProcess(RunLine({}, {"true"})).err, testing::HasSubstr("Recorded in"));
    EXPECT_TRUE(EventuallyTrue(db, "select exit_code = 0 from containers"));
  }
};

TEST_F(AgentSocketThread, UserWhoCannotWriteTheFileIsRecordedUnderTheirOwnName) {
  const auto daemon = StartDaemon({"--node-name", "given"});
  const Finished run = RunProcess(Unprivileged(RunLine({"--label", "user=boss"}, {"false"})));
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(daemon->Stop(SIGTERM).status, 0);
  EXPECT_EQ(Sql("select name, exit_code, node, labels ->> 'user' from containers"),
            "false|1|given|" + LoginNameOf(geteuid() == 0 ? 65534 : geteuid()));
  EXPECT_FALSE(std::filesystem::exists(db + ".sock"));
}

TEST_F(AgentSocketThread, UserMayWatchAnotherUsersProcess) {
  const auto daemon = StartDaemon();
  const Process job(Held());
  Process watch(Unprivileged(WatchLine(job.pid())));
  ASSERT_TRUE(AwaitSamples(1));
  Release();
  EXPECT_THAT(watch.Wait().err, testing::HasSubstr("Recorded in"));
  EXPECT_TRUE(EventuallyTrue(db, "select state = 'exited' from containers"));
}

TEST_F(AgentSocketThread, TreeWithinARecordedCgroupHasThatAsItsParent) {
  host.AddV2Cgroup("lab/a");
  const auto daemon = StartDaemon({"--cgroup", "lab/*"});
  const Process job(Held());
  const std::string process = fmt::format("proc/{}", job.pid());
  host.Write(process, {{"stat", ReadFile("/" + process + "/stat")}, {"cgroup", "0::/lab/a/b\n"}});
  const Process watch(WatchLine(job.pid()));
  EXPECT_TRUE(EventuallyTrue(
      db,
      "select p.name = 'a' from containers c join containers p on p.container_id = c.parent_id"));
}

TEST_F(AgentSocketThread, DaemonThatStartsAndStopsInMidRunIsFollowed) {
  Process run(RunLine({"--interval", "100ms", "--summary", summary_file}, Held()));
  ASSERT_TRUE(AwaitSamples(1));
  const auto daemon = StartDaemon();
  ASSERT_TRUE(AwaitSamples(3));
  EXPECT_EQ(daemon->Stop(SIGTERM).status, 0);
  ASSERT_TRUE(AwaitSamples(3));
  Release();
  EXPECT_THAT(run.Wait().err, testing::Not(testing::HasSubstr("cannot")));
  EXPECT_EQ(Sql("select count(*), exit_code, samples from containers"),
            "1|0|" + SummaryJson()["samples"].dump());
}

TEST_F(AgentSocketThread, ManyAtOnceAreAllRecorded) {
  const auto daemon = StartDaemon();
  std::vector<std::unique_ptr<Process>> runs(24);
  for (auto& run : runs) run = std::make_unique<Process>(RunLine({}, {"true"}));
  for (const auto& run : runs) EXPECT_EQ(run->Wait().status, 0);
  EXPECT_EQ(daemon->Stop(SIGTERM).status, 0);
  EXPECT_EQ(Sql("select count(*), sum(samples) from containers where exit_code = 0"),
            Sql("select 24, count(*) from samples"));
}

using AgentSocket = RunScene;

TEST_F(AgentSocket, MoreTicksThanAUserMaySendLoseNoExitAndNoCpuTime) {
  const auto daemon = StartDaemon();
  std::vector<std::unique_ptr<Process>> runs(200);
  for (size_t index = 0; index < runs.size(); ++index) {
    const std::string summary = folder / std::to_string(index);
    runs[index] = std::make_unique<Process>(
        RunLine({"--interval", "500ms", "--summary", summary}, {"sleep", "5"}));
  }
  double cpu_core_seconds = 0;
  for (size_t index = 0; index < runs.size(); ++index) {
    EXPECT_EQ(runs[index]->Wait().status, 0);
    const Json summary = Json::parse(ReadFile(folder / std::to_string(index)));
    cpu_core_seconds += summary.at("totals").at("cpu_core_seconds").get<double>();
  }
  EXPECT_EQ(daemon->Stop(SIGTERM).status, 0);
  EXPECT_EQ(Sql("select count(*) from containers where exit_code = 0"), "200");
  EXPECT_NEAR(SqliteNumber(db, "select sum(cpu_core_seconds) from containers"), cpu_core_seconds,
              1e-6);
}

TEST_F(AgentSocketThread, SocketOfAKilledDaemonIsPassedOverAndThenReplaced) {
  StartDaemon()->Stop(SIGKILL);
  ASSERT_TRUE(std::filesystem::is_socket(db + ".sock"));
  ExpectRunIsRecorded();
  const auto daemon = StartDaemon();
  RunProcess(RunLine({}, {"true"}));
  EXPECT_TRUE(EventuallyTrue(db, "select count(*) = 2 from containers"));
}

TEST_F(AgentSocketThread, PathMayBeLongAndReachedThroughALink) {
  const std::string deep(150, 'd');
  folder.Write(deep, Files{});
  db = folder / (deep + "/" + std::string(120, 'f') + ".db");
  const auto daemon = StartDaemon();
  std::filesystem::create_symlink(db, folder / "link.db");
  db = folder / "link.db";
  ExpectRunIsRecorded();
}

TEST_F(AgentSocketThread, FailingToListenIsOneLineAndRecordingGoesOn) {
  folder.Write("test.db.sock", "someone's file");
  const auto daemon = StartDaemon();
  EXPECT_TRUE(EventuallyTrue(db, "select count(*) > 1 from node_samples"));
  EXPECT_THAT(daemon->Stop(SIGTERM).err, testing::HasSubstr("is not a socket"));
  EXPECT_EQ(ReadFile(db + ".sock"), "someone's file");
}

TEST_F(AgentSocketThread, SilentAndGarbledClientsHoldNobodyUp) {
  const auto daemon = StartDaemon();
  const Descriptor silent = ConnectLocal(db + ".sock");
  for (const std::string& message : {std::string("hello"), std::string(100'000, 'x')}) {
    const Descriptor client = ConnectLocal(db + ".sock");
    ASSERT_TRUE(SendMessage(client, message));
    EXPECT_THAT(ReceiveMessage(client, 100, 30'000).value_or(""), testing::StartsWith("it is"));
  }
  ExpectRunIsRecorded();
  EXPECT_EQ(ReceiveMessage(silent, 100, 30'000), std::nullopt);
  EXPECT_FALSE(SendMessage(silent, "too late"));
}

}  // namespace
}  // namespace headroom
