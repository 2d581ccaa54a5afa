#include <gtest/gtest.h>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class MemoryFaults : public testing::Test, public FakeRecorder {
 protected:
  [[nodiscard]] std::string Kills() const {
    return Sql(
        "select name, detail ->> 'kills', detail ->> 'limit', detail ->> 'inferred',"
        " detail ->> 'evidence' from events where kind = 'oom_kill'");
  }
};

TEST_F(MemoryFaults, MissingControllerIsUnknownRatherThanZero) {
  host.Cgroup("", {{"cgroup.controllers", "cpu pids\n"}});
  host.Cgroup("lab/a", {{"cpu.stat", "usage_usec 5\n"}, {"pids.current", "3\n"}});
  Tick();
  EXPECT_EQ(
      Sql("select quote(memory_bytes), quote(oom_kills), memory_limit_state, pids from samples"),
      "NULL|NULL|unknown|3.0");
  EXPECT_EQ(Sql("select quote(containers_memory_bytes) from node_samples"), "NULL");
}

TEST_F(MemoryFaults, WorkingSetStandsBesideItsPartsAndIsNeverNegative) {
  host.AddV2Cgroup(
      "lab/a",
      {{"memory.current", "1250000000\n"},
       {"memory.stat",
        "anon 663552\nfile 6000000\ninactive_file 5066752\nslab_reclaimable 1232589368\n"}});
  host.AddV2Cgroup("lab/b", {{"memory.current", "4096\n"},
                             {"memory.stat", "anon 0\nfile 0\ninactive_file 8192\n"}});
  Tick();
  EXPECT_EQ(Sql("select memory_bytes, memory_usage_bytes, memory_anon_bytes, memory_file_bytes "
                "from samples order by name"),
            "1244933248.0|1250000000.0|663552.0|6000000.0\n0.0|4096.0|0.0|0.0");
}

TEST_F(MemoryFaults, V1AndV2GiveTheSameFiguresFromTheirOwnKeys) {
  FakeRecorder v1;
  v1.host.Cgroup(
      "memory/lab/a",
      {{"memory.usage_in_bytes", "12288\n"},
       {"memory.max_usage_in_bytes", "16384\n"},
       {"memory.stat",
        "cache 1\nrss 1\ntotal_cache 8192\ntotal_rss 4096\ntotal_inactive_file 4096\n"}});
  host.AddV2Cgroup("lab/a",
                   {{"memory.current", "12288\n"},
                    {"memory.peak", "16384\n"},
                    {"memory.stat", "anon 4096\nfile 8192\nanon_thp 1\ninactive_file 4096\n"}});
  for (FakeRecorder* each : {&v1, static_cast<FakeRecorder*>(this)}) {
    each->Tick();
    EXPECT_EQ(each->Sql("select memory_bytes, memory_anon_bytes, memory_file_bytes, "
                        "memory_peak_bytes, quote(swap_bytes) from samples"),
              "8192.0|4096.0|8192.0|16384.0|NULL");
  }
}

TEST_F(MemoryFaults, KillSaysWhoseLimitItWas) {
  for (const char* name : {"lab/own", "lab/host"})
    host.AddV2Cgroup(name, {{"memory.max", "8388608\n"}});
  host.AddV2Cgroup("pod/child");
  host.Cgroup("pod", {{"memory.events", "oom_kill 0\n"}, {"memory.events.local", "oom 0\n"}});
  options.cgroups.emplace_back("pod/*");
  Tick();
  host.Cgroup("lab/own", {{"memory.events", "oom 1\noom_kill 2\n"}});
  Tick();
  host.Cgroup("pod/child", {{"memory.events", "oom 0\noom_kill 1\n"}});
  host.Cgroup("pod", {{"memory.events", "oom_kill 1\n"}, {"memory.events.local", "oom 1\n"}});
  Tick();
  host.Cgroup("lab/host", {{"memory.events", "oom 0\noom_kill 1\n"}});
  Tick();
  EXPECT_EQ(Kills(),
            "own|2|own|0|own_counter\nchild|1|parent|0|own_counter\nhost|1|host|0|own_counter");
  EXPECT_EQ(Sql("select sum(oom_kills), sum(oom_killed), sum(state = 'running') from containers"),
            "4|0|3");
}

TEST_F(MemoryFaults, KillInAVanishedCgroupIsInferredFromItsParent) {
  host.AddV2Cgroup("lab/victim", {{"memory.max", "1048576\n"}});
  host.AddV2Cgroup("lab/finished", {{"memory.max", "1073741824\n"}});
  host.Cgroup("lab", {{"memory.events", "oom_kill 0\n"}});
  Tick();
  Tick();
  host.Cgroup("lab", {{"memory.events", "oom_kill 1\n"}});
  host.RemoveCgroup("lab/victim");
  host.RemoveCgroup("lab/finished");
  Tick();
  EXPECT_EQ(Kills(), "victim|1|own|1|parent_counter");
  // It is a pick among two, so it is marked and stays out of the counts.
  EXPECT_EQ(Sql("select name, oom_kills, oom_killed, end_inferred from containers order by 1"),
            "finished|0|0|0\nvictim|0|1|1");
}

TEST_F(MemoryFaults, OnV1ItIsInferredFromTheHost) {
  host.Cgroup("memory/lab/a",
              {{"memory.limit_in_bytes", "4096\n"}, {"memory.usage_in_bytes", "4096\n"}});
  Tick();
  host.Write("proc/vmstat", "oom_kill 1\n");
  Tick();
  host.RemoveCgroup("memory/lab/a");
  Tick();
  Tick();
  EXPECT_EQ(Kills(), "a|1|own|1|host_counter");
}

TEST_F(MemoryFaults, KillElsewhereIsNotBlamedOnAContainerThatExits) {
  host.AddV2Cgroup("lab/a", {{"memory.max", "1048576\n"}});
  host.Cgroup("lab", {{"memory.events", "oom_kill 0\n"}});
  Tick();
  host.Write("proc/vmstat", "oom_kill 1\n");
  host.RemoveCgroup("lab/a");
  Tick();
  Tick();
  EXPECT_EQ(Kills(), "|1||0|host_counter");
}

TEST_F(MemoryFaults, KillSeenByTwoCountersAtDifferentTicksCountsOnce) {
  host.AddV2Cgroup("lab/a");
  Tick();
  host.Cgroup("lab/a", {{"memory.events", "oom 1\noom_kill 1\n"}});
  Tick();
  host.Write("proc/vmstat", "oom_kill 1\n");
  host.RemoveCgroup("lab/a");
  for (int tick = 0; tick < 3; ++tick) Tick();
  EXPECT_EQ(Kills(), "a|1|own|0|own_counter");
  EXPECT_EQ(Sql("select oom_kills, oom_killed from containers"), "1|1");
}

TEST_F(MemoryFaults, AZombieIsNoSurvivorOfAKill) {
  for (const char* name : {"lab/dead", "lab/survivor"}) host.AddV2Cgroup(name);
  Tick();
  host.Cgroup("lab/dead", {{"memory.events", "oom 1\noom_kill 1\n"}, {"memory.stat", "anon 0\n"}});
  host.Cgroup("lab/survivor", {{"memory.events", "oom 1\noom_kill 1\n"}});
  for (int tick = 0; tick < 3; ++tick) Tick();
  for (const char* name : {"lab/dead", "lab/survivor"}) host.RemoveCgroup(name);
  for (int tick = 0; tick < 3; ++tick) Tick();
  EXPECT_EQ(Sql("select name, oom_killed from containers order by 1"), "dead|1\nsurvivor|0");
}

TEST_F(MemoryFaults, V1KillInAChildCgroupBelongsToTheContainer) {
  host.Cgroup("memory/lab/a", {{"memory.usage_in_bytes", "1\n"},
                               {"memory.oom_control", "oom_kill_disable 0\noom_kill 0\n"}});
  host.Cgroup("memory/lab/a/step", {{"memory.oom_control", "oom_kill 0\n"}});
  Tick();
  host.Cgroup("memory/lab/a/step", {{"memory.oom_control", "oom_kill 1\n"}});
  host.Write("proc/vmstat", "oom_kill 1\n");
  Tick();
  host.RemoveCgroup("memory/lab/a/step");
  Tick();
  EXPECT_EQ(Sql("select group_concat(oom_kills) from samples"), "1,0");
}

}  // namespace
}  // namespace headroom
