// OOM kills in real containers.

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "tests/support/browser.h"
#include "tests/support/runc_fixture.h"
#include "tests/support/web.h"

namespace headroom {
namespace {

constexpr const char* kOverflowingCommand = "dd if=/dev/zero of=/dev/null bs=200M count=1";

// The host has one counter of kills, so the tests that cause them take turns by locking its file.
Descriptor TakeTurnToKill() {
  Descriptor lock(open("/proc/vmstat", O_RDONLY | O_CLOEXEC));
  EXPECT_EQ(flock(lock.get(), LOCK_EX), 0);
  return lock;
}

TEST_F(Runc, AContainerSurvivesTheOomKillOfAChild) {
  const Descriptor turn = TakeTurnToKill();
  const LiveRecording recording = Record();
  RuncContainer container(lab_, "parent", {.memory_limit_bytes = 32 * kMiB});
  ASSERT_EQ(container.Run(kOverflowingCommand), 128 + SIGKILL);
  recording.AwaitFreshTick();

  EXPECT_EQ(recording.Sql("SELECT detail ->> 'limit', detail ->> 'inferred' FROM events "
                          "WHERE name = 'parent' AND kind = 'oom_kill'"),
            "own|0");
  EXPECT_EQ(recording.Total("parent", "oom_kills"),
            container.Kernel("memory", RuncLab::IsV2() ? "memory.events" : "memory.oom_control",
                             "oom_kill"));
  EXPECT_GE(recording.Total("parent", "memory_peak_bytes"), 31 * kMiB);

  recording.AwaitFreshTick();
  container.Send("exit 0");
  ASSERT_EQ(container.Wait(), 0);
  recording.AwaitFreshTick();
  EXPECT_EQ(recording.Sql("SELECT state, oom_killed FROM containers WHERE name = 'parent'"),
            "exited|0");
}

TEST_F(Runc, AnOomKillIsKnownWhenTheCgroupGoesWithinTheTick) {
  const Descriptor turn = TakeTurnToKill();
  const RuncContainer bystander(lab_, "bystander", {.memory_limit_bytes = 32 * kMiB});
  RuncContainer container(lab_, "victim", {.memory_limit_bytes = 32 * kMiB});
  LiveRecording recording = Record("1s");
  // This one sees the same cgroups and counters, but no /dev/kmsg.
  const TempDir root;
  for (const char* folder : {"proc", "sys"}) {
    std::filesystem::create_directory_symlink(fmt::format("/{}", folder), root / folder);
  }
  LiveRecording without_log = Record("1s", {"--host-root", root / ""});

  // However slow the machine, no tick falls between the kill and the removal.
  recording.process().Signal(SIGSTOP);
  without_log.process().Signal(SIGSTOP);
  container.Send(fmt::format("exec {}", kOverflowingCommand));
  ASSERT_EQ(container.Wait(), 128 + SIGKILL);
  ASSERT_FALSE(std::filesystem::exists(lab_.Folder("memory") + "/victim"));
  for (LiveRecording* each : {&recording, &without_log}) {
    each->process().Signal(SIGCONT);
    each->AwaitFreshTick();
    EXPECT_EQ(each->Sql("SELECT name, state, oom_killed, oom_kills > 0 FROM containers "
                        "WHERE name IN ('victim', 'bystander') ORDER BY name"),
              "bystander|running|0|0\nvictim|exited|1|1");
  }
  const std::string kill =
      "SELECT name, detail ->> 'limit', detail ->> 'inferred', detail ->> 'evidence',"
      " detail ->> '$.victim.name' FROM events WHERE name IN ('victim', 'bystander')"
      " AND kind = 'oom_kill'";
  EXPECT_EQ(without_log.Sql(kill),
            RuncLab::IsV2() ? "victim|own|1|parent_counter|" : "victim|own|1|host_counter|");
  if (!Descriptor(open("/dev/kmsg", O_RDONLY | O_CLOEXEC))) GTEST_SKIP() << "no /dev/kmsg";
  EXPECT_EQ(recording.Sql(kill), "victim|own|0|kernel_log|dd");
}

TEST_F(Runc, ThePageLeadsFromTheOverviewToTheVictimOfARealKillInChromium) {
  if (!HasProgram("chromium")) GTEST_SKIP() << "chromium is not on PATH";
  if (!Descriptor(open("/dev/kmsg", O_RDONLY | O_CLOEXEC))) GTEST_SKIP() << "no /dev/kmsg";
  const Descriptor turn = TakeTurnToKill();
  LiveRecording recording = Record("200ms", {"--listen", "0"});
  const RuncContainer bystander(lab_, "bystander", {.memory_limit_bytes = 32 * kMiB});
  RuncContainer container(lab_, "doomed", {.memory_limit_bytes = 32 * kMiB});
  Browser browser;
  browser.Open(ListeningUrl(recording.process()));
  browser.AwaitText("#containers tr.running", "doomed");
  browser.AwaitText("#containers tr.running", "of 32Mi");

  container.Send(fmt::format("exec {}", kOverflowingCommand));
  ASSERT_EQ(container.Wait(), 128 + SIGKILL);
  browser.AwaitText("#alerts li", "doomed");
  browser.Await("texts('#deaths li').some((text) => /doomed .*OOM-killed/.test(text))");
  browser.Click("#deaths li a[href*=doomed]");
  EXPECT_EQ(browser.AwaitText("h1", "doomed"), "doomed");
  const std::string pid = recording.Sql(
      "SELECT detail ->> '$.victim.pid' FROM events WHERE name = 'doomed' AND kind = 'oom_kill'");
  EXPECT_THAT(browser.AwaitText("#why", "the victim was dd (pid " + pid),
              testing::HasSubstr("OOM-killed"));
  browser.AwaitText("#charts .legend", "OOM kill");
  EXPECT_EQ(browser.Run("return faults;"), Json::array());
}

}  // namespace
}  // namespace headroom
