// OOM kills in real containers.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <csignal>

#include "schema/model/quantity.h"
#include "tests/support/runc_fixture.h"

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

}  // namespace
}  // namespace headroom
