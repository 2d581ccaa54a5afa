#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class RecorderThreads : public testing::Test {
 protected:
  RecorderThreads() { host.AddV2Cgroup("lab/web"); }

  [[nodiscard]] std::vector<std::string> Record(std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"record", "--db", file, "--host-root", host.path(), "--interval",
                               "100ms", "--cgroup", "lab/*"});
    return Headroom(more);
  }
  [[nodiscard]] bool Reaches(int samples) const {
    return EventuallyTrue(file, fmt::format("select count(*) >= {} from samples", samples));
  }
  // By a user who cannot write the folder, as the manual gives it.
  [[nodiscard]] std::string AsStranger() const {
    const Finished finished =
        RunProcess(Unprivileged({"sqlite3", "-readonly", file,
                                 "select name, avg(cpu_cores) from samples where time > "
                                 "datetime('now','-5 minutes') group by 1"}));
    return finished.out + finished.err;
  }

  FakeHost host;
  TempDir folder;
  std::string file = folder / "live.db";
};

TEST_F(RecorderThreads, TermAndInterruptFlushAndExitZero) {
  for (const int signal : {SIGTERM, SIGINT}) {
    Process recorder(Record());
    ASSERT_TRUE(Eventually(
        [&] { return recorder.err().find("recording 1 container") != std::string::npos; }));
    EXPECT_EQ(recorder.Stop(signal).status, 0);
    EXPECT_EQ(
        Sqlite(
            file,
            "select count(*) > 0, count(*) = (select sum(samples) from samples_5m) from samples"),
        "1|1");
  }
  EXPECT_EQ(Sqlite(file, "select count(*) from containers"), "1");
}

TEST_F(RecorderThreads, SecondRecorderIsRefusedWithTheFirstOnesPid) {
  const Process first(Record());
  ASSERT_TRUE(Reaches(1));
  fs::create_symlink(file, folder / "link.db");
  for (const auto& words : {Record(), Headroom({"prune", "--db", folder / "link.db"})}) {
    const Finished second = RunProcess(words);
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.err, HasSubstr(fmt::format("pid {}:", first.pid())));
  }
}

TEST_F(RecorderThreads, StockSqliteReadsWhileItRunsAfterItStopsAndAfterItIsKilled) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    chmod(folder.path().c_str(), 0755);
    Process recorder(Record());
    ASSERT_TRUE(Reaches(signal == SIGTERM ? 2
                                          : static_cast<int>(SqliteNumber(
                                                file, "select count(*) + 2 from samples"))));
    chmod(folder.path().c_str(), 0555);
    EXPECT_EQ(AsStranger(), "web|0.0\n");
    recorder.Stop(signal);
    EXPECT_EQ(AsStranger(), "web|0.0\n");
    EXPECT_EQ(RunProcess(Unprivileged(Headroom({"status", "--db", file}))).status, 0);
  }
}

TEST_F(RecorderThreads, StatusReadsACopyWithoutSideFilesInAClosedFolder) {
  ASSERT_EQ(RunProcess(Record({"--duration", "200ms"})).status, 0);
  const TempDir closed;
  fs::copy_file(file, closed / "copy.db");
  chmod(closed.path().c_str(), 0555);
  EXPECT_THAT(RunProcess(Unprivileged(Headroom({"status", "--db", closed / "copy.db"}))).out,
              HasSubstr("web"));
}

TEST_F(RecorderThreads, StallIsAGapWithNoBurstAfterIt) {
  Process recorder(Record());
  ASSERT_TRUE(Reaches(2));
  recorder.Signal(SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(600));
  recorder.Signal(SIGCONT);
  EXPECT_TRUE(EventuallyTrue(file, "select sum(skipped_ticks) >= 4 from recorder_health"));
  recorder.Stop(SIGTERM);
  EXPECT_EQ(Sqlite(file, "select count(*) > 0 from events where detail ->> 'reason' = 'late'"),
            "1");
  EXPECT_GE(SqliteNumber(file, "select min(interval_s) from node_samples"), 0.02);
}

TEST_F(RecorderThreads, HangUpReloadsAndABadFileChangesNothing) {
  host.AddV2Cgroup("more/db");
  const std::string base = fmt::format(
      "db = {}\nhost-root = {}\ninterval = 100ms\ncgroup = lab/*\n", file, host.path().string());
  folder.Write("headroom.conf", base);
  Process recorder(Headroom({"record", "--config", folder / "headroom.conf"}));
  ASSERT_TRUE(Reaches(1));
  folder.Write("headroom.conf", base + "retain-raw = soon\n");
  recorder.Signal(SIGHUP);
  ASSERT_TRUE(Eventually(
      [&] { return recorder.err().find("stays as it was: --retain-raw") != std::string::npos; }));
  folder.Write("headroom.conf", base + "cgroup = more/*\nretain-raw = 1h\n");
  recorder.Signal(SIGHUP);
  EXPECT_TRUE(EventuallyTrue(file, "select count(*) = 2 from container_status"));
  EXPECT_EQ(recorder.Stop(SIGTERM).status, 0);
  EXPECT_EQ(Sqlite(file, "select count(*) from containers"), "2");
  EXPECT_THAT(RunProcess(Headroom({"prune", "--dry-run", "--db", file})).out,
              testing::ContainsRegex("raw +1h "));
}

TEST_F(RecorderThreads, TellsSystemdThatItIsReadyAliveAndStopping) {
  const std::string path = folder / "notify";
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (!manager) FAIL() << "cannot make a socket";
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  std::vector<std::string> words = Record({"--duration", "200ms"});
  words.insert(words.begin(), {"env", "NOTIFY_SOCKET=" + path, "WATCHDOG_USEC=30000000"});
  ASSERT_EQ(RunProcess(words).status, 0);
  std::string states;
  std::array<char, 64> message{};
  for (ssize_t length = 0;
       (length = recv(manager.get(), message.data(), message.size(), MSG_DONTWAIT)) > 0;) {
    states.append(message.data(), length) += ' ';
  }
  EXPECT_THAT(states, testing::MatchesRegex("READY=1 (WATCHDOG=1 )+STOPPING=1 "));
}

TEST_F(RecorderThreads, BackupIsOneConsistentFileMadeWhileItRuns) {
  const Process recorder(Record());
  ASSERT_TRUE(Reaches(3));
  const TempDir elsewhere;
  ASSERT_EQ(RunProcess(Headroom({"backup", elsewhere / "copy.db", "--db", file})).status, 0);
  EXPECT_TRUE(
      HeadroomJson({"check", "--db", elsewhere / "copy.db", "--host-root", host.path()})["ok"]);
  EXPECT_GE(HeadroomJson({"status", "--db", elsewhere / "copy.db"})["containers"][0]["samples"], 3);
  EXPECT_EQ(std::distance(fs::directory_iterator(elsewhere.path()), {}), 1);
  EXPECT_THAT(RunProcess(Headroom({"backup", file, "--db", file})).err,
              HasSubstr("exists already"));
}

TEST_F(RecorderThreads, RecordingWhoseFirstPageIsDestroyedIsSetAside) {
  ASSERT_EQ(RunProcess(Record({"--duration", "100ms"})).status, 0);
  const std::string ruined = std::string(4096, 'x') + ReadFile(file).substr(4096);
  folder.Write("live.db", ruined);
  const Finished again = RunProcess(Record({"--duration", "100ms"}));
  EXPECT_EQ(again.status, 0);
  EXPECT_THAT(again.err, HasSubstr("is corrupt"));
  EXPECT_EQ(
      ReadFile(Sqlite(file, "select detail ->> 'kept_as' from events where kind = 'corrupt_file'")),
      ruined);
}

}  // namespace
}  // namespace headroom
